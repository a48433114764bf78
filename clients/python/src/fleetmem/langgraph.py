"""A LangGraph store whose items are memories. It needs the `langgraph` extra."""

import asyncio
from collections.abc import Callable, Iterable
from itertools import chain, takewhile
from typing import cast

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp

from fleetmem._items import is_item, items_of, key_tag, memory_of, prefix_tag, subject_of
from fleetmem._matching import matches, page_of_namespaces
from fleetmem.async_client import AsyncFleetmem
from fleetmem.client import Fleetmem
from fleetmem.errors import FleetmemError
from fleetmem.shapes import Memory, Name, Recalled

# The server cuts a limit down to its own.
_ALL = 1_000_000
_QUERY_CHARS = 2048


class FleetmemStore(BaseStore):
    def __init__(self, client: Fleetmem, *, subject: Callable[[tuple[str, ...]], Name] | None = None) -> None:
        """`client` needs a workspace and a session. `subject` says who or what a namespace's items are about.

        By default, a client that is confined to a subject stores its items under that one.
        """
        if isinstance(client, AsyncFleetmem):
            hint = "Pass a Fleetmem. The store's async methods run it in a thread, off the event loop."
            raise FleetmemError("invalid_input", "A store also has blocking methods, so its client must block.", hint)
        self._client = client
        self._subject = subject or (lambda namespace: client.about or subject_of(namespace))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, a batch's reads do not see its writes."""
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for op in ops:
            if isinstance(op, PutOp):
                self._write(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, GetOp):
            for one in items_of(self._stored(key_tag(op.namespace, op.key))):
                times = {"created_at": one.created_at, "updated_at": one.updated_at}
                return Item(value=one.value, key=one.key, namespace=one.namespace, **times)
            return None
        path = next((one.path for one in op.match_conditions or () if one.match_type == "prefix"), ())
        items = items_of(self._stored(prefix_tag(list(takewhile(lambda label: label != "*", path)))))
        return page_of_namespaces((item.namespace for item in items), op)

    def _with_copies(self, ranked: list[Recalled]) -> list[Recalled]:
        """Items with equal values are still separate items."""
        found = []
        for first in ranked:
            copies = (self._client.get(copy["id"]) for copy in first.get("copies", []))
            found += [first, *(cast(Recalled, {**copy, "score": first["score"]}) for copy in copies)]
        return found

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """What answers the query comes first, with a score. The rest follow, namespace by namespace, oldest first."""
        tag, end, wanted = prefix_tag(op.namespace_prefix), op.offset + op.limit, op.filter or {}
        query = (op.query or "").strip()[:_QUERY_CHARS]
        ranked = self._client.recall(query, tag=tag, limit=_ALL if wanted else end)["results"] if query else []
        best = [item for item in items_of(self._with_copies(ranked)) if matches(item.value, wanted)]
        if len(best) >= end:
            return best[op.offset : end]

        shown = {(item.namespace, item.key) for item in best}
        by_namespace: dict[tuple[str, ...], list[SearchItem]] = {}
        for item in items_of(self._stored(tag)):
            group = by_namespace.setdefault(item.namespace, [])
            if (item.namespace, item.key) not in shown and matches(item.value, wanted):
                group.append(item)
        return list(chain(best, *by_namespace.values()))[op.offset : end]

    def _stored(self, tag: str) -> list[Memory]:
        """Oldest first."""
        pages = [self._client.list(tag=tag, limit=_ALL)]
        while pages[-1]["next"]:
            pages.append(self._client.list(tag=tag, limit=_ALL, after=pages[-1]["next"]))
        return [memory for page in pages for memory in page["results"] if is_item(memory)][::-1]

    def _write(self, op: PutOp) -> None:
        ids = [memory["id"] for memory in self._stored(key_tag(op.namespace, op.key))]
        if op.value is not None:
            self._save(ids.pop(0) if ids else None, op)
        for id in ids:
            self._client.forget(id)

    def _save(self, id: str | None, op: PutOp) -> None:
        text, options = memory_of(op)
        try:
            if id:
                self._client.revise(id, text, **options)
                return
        except FleetmemError as error:
            # Another writer deleted it just now.
            if error.code != "not_found":
                raise
        saved = self._client.remember(text, subject=self._subject(op.namespace), **options)
        if not saved["created"]:
            self._client.revise(saved["id"], text, **options)
