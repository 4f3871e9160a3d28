"""T4 embeddings from an OpenAI-compatible /v1/embeddings server."""

from __future__ import annotations

from typing import Any

from lbmetrics.errors import InputError, ServiceError, import_extra
from lbmetrics.integrations._openai_client import failure

__all__ = ["ServerEmbedder"]


class ServerEmbedder:
    """Pass it as `embedder`, or wrap it in `lbmetrics.Embedder` for a cache or another batch size.

    Time-outs, lost connections, 429 and 5xx are retried `retries` times, with back-off. OPENAI_API_KEY is never
    read, since it would be sent to whatever server is named here.
    """

    def __init__(
        self, base_url: str, model: str, *, api_key: str | None = None, timeout: float = 120.0, retries: int = 4
    ) -> None:
        if not base_url.startswith(("http://", "https://")):
            raise InputError("The embedding server's address must start with http:// or https://, and end in /v1.")
        self.signature_name = self.cache_key = self._model = model
        self._options = {
            "base_url": base_url,
            "api_key": api_key or "no-key",
            "timeout": timeout,
            "max_retries": retries,
        }
        self._client: Any = None

    def __repr__(self) -> str:
        return f"<ServerEmbedder {self._model}>"

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_client": None}

    def encode(self, texts: list[str]) -> list[list[float]]:
        openai = import_extra("openai", "openai", "An embedding server")
        self._client = self._client or openai.OpenAI(**self._options)
        try:
            data = self._client.embeddings.create(model=self._model, input=texts, encoding_format="float").data
            vectors = {entry.index: entry.embedding for entry in data}
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            problem = failure(error, self._client)
        else:
            if len(data) == len(texts) and vectors.keys() == set(range(len(texts))):
                return [vectors[index] for index in range(len(texts))]
            problem = f"{len(vectors)} distinct embeddings, or wrong indices, for {len(texts)} texts"
        # Raised out here, so that the original error, which may quote the key, is not chained to it.
        raise ServiceError(
            f"The embedding server failed ({problem}). Check its address, key and model ({self._model})."
        )
