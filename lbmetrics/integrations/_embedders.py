"""One embedder a process, for the rewards that are handed their options anew on every call."""

from __future__ import annotations

import os

from lbmetrics.base.arguments import EmbeddingModel
from lbmetrics.base.threads import ProcessLock
from lbmetrics.errors import InputError
from lbmetrics.integrations.embedding_server import ServerEmbedder
from lbmetrics.text.embedder import OFFICIAL_MODEL, Embedder

_MOST_KEPT = 4
_LOCK = ProcessLock()
# The model is kept beside its embedder, so that no other object can take over its id.
_KEPT: dict[tuple[object, ...], tuple[object, Embedder]] = {}


def shared_embedder(
    model: Embedder | EmbeddingModel | None, url: str | None = None, cache: str | None = None
) -> Embedder | None:
    """The same arguments give the same embedder, which remembers the references that it has embedded."""
    is_name = isinstance(model, str | os.PathLike)
    if (url or cache) and not is_name:
        raise InputError("embedder_url and embedding_cache need a model's name. Set embedder too.")
    if model is None or isinstance(model, Embedder):
        return model
    key = (model if is_name else id(model), url, cache)
    with _LOCK:
        if key not in _KEPT:
            _KEPT[key] = model, Embedder(_served(str(model), url) if url else model, cache=cache)
            if len(_KEPT) > _MOST_KEPT:
                del _KEPT[next(iter(_KEPT))]
        return _KEPT[key][1]


def _served(name: str, url: str) -> ServerEmbedder:
    # Trainers log their configuration, so the key comes from the environment.
    key = os.environ.get("LBMETRICS_API_KEY")
    return ServerEmbedder(url, OFFICIAL_MODEL if name == "official" else name, api_key=key)
