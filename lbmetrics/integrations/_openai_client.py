"""Describing a failed call without giving away the key."""

from __future__ import annotations

import re
from collections.abc import Mapping

_ABOUT_THE_REQUEST = (400, 404, 413, 422)
_LIKE_A_KEY = re.compile(r"\bBearer\s+\S+|\bsk-\S+")


def reason(error: Exception) -> str:
    """The server's own words, which may quote the key."""
    body = getattr(error, "body", None)
    return str((body.get("message") if isinstance(body, Mapping) else None) or body or error)


def failure(error: Exception, client: object = None) -> str:
    """Servers echo keys, whole or in part, so their words are given only where the request itself was at fault."""
    status = getattr(error, "status_code", None)
    if status and status not in _ABOUT_THE_REQUEST:
        return f"HTTP {status}"
    text = f"HTTP {status}: {reason(error)}" if status else f"{type(error).__name__}: {error}"
    key = getattr(client, "api_key", None)
    # Any six characters of the key, or the last four, which masked keys keep.
    parts = {key[-4:], *(key[at : at + 6] for at in range(len(key) - 5))} if isinstance(key, str) and key else set()
    words = _LIKE_A_KEY.sub("***", text[:2000]).split()
    return " ".join("***" if any(part in word for part in parts) else word for word in words)[:300]
