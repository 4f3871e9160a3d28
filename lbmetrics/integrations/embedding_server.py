"""T4 embeddings from an OpenAI-compatible /v1/embeddings server."""

from __future__ import annotations

import logging
import os
import re
from contextlib import suppress
from typing import Any

from lbmetrics.errors import InputError, ServiceError, import_extra
from lbmetrics.integrations._clients import failure, reason

__all__ = ["ServerEmbedder"]

_REFUSALS = (400, 413, 422)
_ABOUT_LENGTH = re.compile(r"long|length|token|large|exceed|maximum|limit", re.IGNORECASE)
_CURES = {
    **dict.fromkeys(_REFUSALS, "Check that it serves the model {model} for embeddings."),
    **dict.fromkeys((401, 403), "Check the key."),
    404: "Check that the address ends in /v1, and that the model is called {model} there.",
    429: "It is busy or over its quota. Try later, or raise retries.",
}


class _Refused(ServiceError):
    """The server would not take the request, perhaps because of one text in it."""


class _TooLong(_Refused):
    """Its words suggest that a text is too long."""


class ServerEmbedder:
    """Pass it as `embedder`, or wrap it in `lbmetrics.Embedder` for a cache or another batch size.

    Time-outs, lost connections, 429 and 5xx are retried `retries` times, with back-off. OPENAI_API_KEY is never
    read, since it would be sent to whatever server is named here. A text that the server refuses as too long is cut
    at the end, as a local model would cut it. An empty text that it refuses gets a vector of zeros.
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
        self._clients: dict[int, Any] = {}  # by process, since a forked child must not share its parent's connections
        self._has_warned = False

    def __repr__(self) -> str:
        return f"<ServerEmbedder {self._model}>"

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_clients": {}}

    def encode(self, texts: list[str]) -> list[list[float]]:
        with suppress(_Refused):
            return self._request(texts)
        # If even one word is refused, no text is to blame, and this raises.
        size = len(self._request(["text"])[0])
        return [self._alone(text, size) for text in texts]

    def _alone(self, text: str, size: int) -> list[float]:
        try:
            return self._request([text])[0]
        except _Refused as refusal:
            if not text.strip():
                return [0.0] * size
            if isinstance(refusal, _TooLong) and (vector := self._longest_start(text)):
                return vector
            raise

    def _longest_start(self, text: str) -> list[float] | None:
        """Servers do not state their limit in any one way, so it is found by halving, to within 2%."""
        vector, taken, refused = None, 0, len(text)
        while refused - taken > max(1, taken // 50):
            middle = (taken + refused) // 2
            try:
                vector, taken = self._request([text[:middle]])[0], middle
            except _Refused:
                refused = middle
        if vector and not self._has_warned:
            self._has_warned = True
            message = (
                "The embedding server took only the first %d of a text's %d characters. Long texts are cut to fit."
            )
            logging.getLogger("lbmetrics").warning(message, taken, len(text))
        return vector

    def _request(self, texts: list[str]) -> list[list[float]]:
        openai = import_extra("openai", "openai", "An embedding server")
        if (client := self._clients.get(os.getpid())) is None:
            client = self._clients[os.getpid()] = openai.OpenAI(**self._options)
        status, is_about_length = 0, False
        try:
            data = client.embeddings.create(model=self._model, input=texts, encoding_format="float").data
            vectors = {entry.index: entry.embedding for entry in data}
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            problem, status = failure(error, client), getattr(error, "status_code", 0)
            is_about_length = status == 413 or bool(_ABOUT_LENGTH.search(reason(error)))
        else:
            if len(data) == len(texts) and vectors.keys() == set(range(len(texts))):
                return [vectors[index] for index in range(len(texts))]
            problem = f"{len(vectors)} distinct embeddings, or wrong indices, for {len(texts)} texts"
        # Raised out here, so that the original error, which may quote the key, is not chained to it.
        cure = _CURES.get(status, "Check that it is running at that address, and read its log.")
        message = f"The embedding server failed ({problem}). {cure.format(model=self._model)}"
        if status in _REFUSALS:
            raise (_TooLong if is_about_length else _Refused)(message)
        raise ServiceError(message)
