"""How a LangGraph item is kept as a memory. Permanent, and the same as in src/frameworks/items.ts."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from langgraph.store.base import PutOp, SearchItem, get_text_at_path

from fleetmem._values import to_json
from fleetmem.shapes import Memory, MemoryOptions

_SUBJECT_CHARS = 128


def _hash(parts: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]


def prefix_tag(prefix: Sequence[str]) -> str:
    return f"lg-ns:{_hash(prefix)}" if prefix else "langgraph"


def key_tag(namespace: Sequence[str], key: str) -> str:
    return f"lg-key:{_hash([*namespace, '', key])}"


def subject_of(namespace: tuple[str, ...]) -> str:
    return f"langgraph:{'.'.join(namespace)}"[:_SUBJECT_CHARS]


def _words(value: object) -> list[str]:
    if isinstance(value, dict):
        return _words(list(value.values()))
    if isinstance(value, list):
        return [word for inner in value for word in _words(inner)]
    return [] if value is None or isinstance(value, bool) else [str(value)]


def memory_of(op: PutOp) -> tuple[str, MemoryOptions]:
    """The address is in the text, or two items with one value would count as a repeat."""
    # In UTC, so that times also order as text, which is how the JavaScript store compares them.
    encoded = to_json(op.value, UTC, ensure_ascii=False)
    value = json.loads(encoded)
    paths = ["$"] if op.index is None else op.index or []
    words = [word for path in paths for word in (_words(value) if path == "$" else get_text_at_path(value, path))]
    text = "\n".join([*words, f"({'.'.join(op.namespace)} {json.dumps(op.key, ensure_ascii=False)})"])
    prefixes = [prefix_tag(op.namespace[:end]) for end in range(len(op.namespace) + 1)]
    stored = {"v": 1, "namespace": op.namespace, "key": op.key, "json": encoded}
    return text, {"tags": [*prefixes, key_tag(op.namespace, op.key)], "meta": {"langgraph": stored}}


def is_item(memory: Memory) -> bool:
    stored = memory["meta"].get("langgraph")
    return isinstance(stored, dict) and stored.get("v") == 1


def items_of(memories: Iterable[Memory]) -> list[SearchItem]:
    """Writers that did not see each other each make a memory for one key. The one written last is the item."""
    latest: dict[tuple[tuple[str, ...], str], SearchItem] = {}
    for memory in filter(is_item, memories):
        stored = memory["meta"]["langgraph"]
        score: Any = memory.get("score")
        created, updated = datetime.fromisoformat(memory["at"]), datetime.fromisoformat(memory["updatedAt"])
        item = SearchItem(
            tuple(stored["namespace"]), stored["key"], json.loads(stored["json"]), created, updated, score
        )
        if updated >= latest.get((item.namespace, item.key), item).updated_at:
            latest[item.namespace, item.key] = item
    return list(latest.values())
