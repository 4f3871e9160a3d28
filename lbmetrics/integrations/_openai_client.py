"""Describing a failed call without giving away the key."""

from __future__ import annotations


def failure(error: Exception, client: object = None) -> str:
    """Servers echo keys, whole or in part, so an HTTP error is told by its status alone."""
    if status := getattr(error, "status_code", None):
        return f"HTTP {status}"
    key = getattr(client, "api_key", None)
    text = f"{type(error).__name__}: {error}"
    return (text.replace(key, "***") if isinstance(key, str) and key else text)[:200]
