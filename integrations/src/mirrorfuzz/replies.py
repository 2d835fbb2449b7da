"""Lays out a tool's reply for a model."""

import json

from .executable import Json


def fitted(reply: Json, limit: int) -> str:
    """A reply as JSON. One of over `limit` bytes keeps its keys, and the start of each long value."""
    text, most = json.dumps(reply, ensure_ascii=False), limit
    while len(text.encode()) > limit:
        most //= 2
        short = {key: _start_of(value, most) for key, value in reply.items()}
        short["cut"] = f"each value is cut to its first {most} characters or items"
        text = json.dumps(short, ensure_ascii=False)
    return text


def _start_of(value: object, most: int) -> object:
    if isinstance(value, dict):
        return {key: _start_of(item, most) for key, item in list(value.items())[:most]}
    if isinstance(value, list):
        return [_start_of(item, most) for item in value[:most]]
    return value[:most] if isinstance(value, str) else value
