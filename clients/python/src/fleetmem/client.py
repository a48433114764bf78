from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, Unpack, cast

import httpx

from fleetmem import shapes
from fleetmem._connection import Connection
from fleetmem.shapes import Filters, MemoryOptions, Name, ReadOptions, Time, WriteOptions


class Fleetmem(Connection[httpx.Client]):
    """A connection to one node. The token names the agent. Threads may share it."""

    _http_class = httpx.Client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def call(self, operation: str, /, **fields: Any) -> Any:
        """Any operation by its library name, such as `writeBack`. It is not retried: give a write a `key` for that."""
        try:
            response = self._http.send(self._request(operation, fields))
        except (httpx.HTTPError, ValueError) as error:
            raise self._unreachable(error) from error
        return self._answer(response)

    # AsyncFleetmem runs the methods below too, so each must return what `call` gives it, untouched.

    def remember(
        self, text: str, *, subject: Name | None = None, similar: bool | None = None, **options: Unpack[MemoryOptions]
    ) -> shapes.Remembered:
        return cast(shapes.Remembered, self.call("remember", text=text, subject=subject, similar=similar, **options))

    def capture(
        self,
        messages: Sequence[Mapping[str, Any]],
        *,
        subject: Name | None = None,
        session: Name | None = None,
        at: Time | None = None,
        key: str | None = None,
        wait: bool | None = None,
    ) -> shapes.Captured:
        """Stores each turn of `{role, content}` messages as an episode.

        A node with an extractor also draws facts out of them, in the background unless `wait=True`.
        """
        saved = self.call("capture", messages=messages, subject=subject, session=session, at=at, key=key, wait=wait)
        return cast(shapes.Captured, saved)

    def recall(
        self,
        query: str,
        *,
        limit: int | None = None,
        budget: int | None = None,
        mode: Literal["text", "semantic", "hybrid"] | None = None,
        also: Sequence[str] | None = None,
        past: bool | None = None,
        **filters: Unpack[Filters],
    ) -> shapes.Recall:
        found = self.call("recall", query=query, limit=limit, budget=budget, mode=mode, also=also, past=past, **filters)
        return cast(shapes.Recall, found)

    def review(
        self, *, limit: int | None = None, about: Name | None = None, until: Time | None = None
    ) -> shapes.Review:
        """Memories that seem to be duplicates or out of date. In each group, the one to keep comes first."""
        return cast(shapes.Review, self.call("review", limit=limit, about=about, until=until))

    def sessions(self, *, limit: int | None = None, **options: Unpack[ReadOptions]) -> shapes.Sessions:
        """The latest sessions in this workspace, and where each stopped."""
        return cast(shapes.Sessions, self.call("sessions", limit=limit, **options))

    def list(self, *, limit: int | None = None, after: str | None = None, **filters: Unpack[Filters]) -> shapes.Page:
        """Newest first. Pass a page's `next` as `after` for the one that follows."""
        return cast(shapes.Page, self.call("list", limit=limit, after=after, **filters))

    def get(self, id: str, **options: Unpack[ReadOptions]) -> shapes.Memory:
        return cast(shapes.Memory, self.call("get", id=id, **options))

    def revise(
        self,
        id: str,
        text: str | None = None,
        *,
        base: str | None = None,
        new_subject: Name | None = None,
        **options: Unpack[MemoryOptions],
    ) -> shapes.Written:
        return cast(shapes.Written, self.call("revise", id=id, text=text, base=base, newSubject=new_subject, **options))

    def forget(self, id: str, *, purge: bool | None = None, key: str | None = None) -> shapes.Forgotten:
        return cast(shapes.Forgotten, self.call("forget", id=id, purge=purge, key=key))

    def state_read(self, *paths: str, **options: Unpack[ReadOptions]) -> shapes.Documents:
        """A fresh read, unless `fresh=False`."""
        return cast(shapes.Documents, self.call("stateRead", paths=paths, **options))

    def state_write(
        self, path: str, text: str, *, base: str | None = None, **options: Unpack[WriteOptions]
    ) -> shapes.SavedDocument:
        """A document that exists needs `base`: the version that was read."""
        return cast(shapes.SavedDocument, self.call("stateWrite", path=path, text=text, base=base, **options))

    def decide(
        self,
        decision: str,
        *,
        rationale: str,
        alternatives: Sequence[str] | None = None,
        supersedes: Sequence[str] | None = None,
        **options: Unpack[WriteOptions],
    ) -> shapes.SavedDecision:
        fields = {"rationale": rationale, "alternatives": alternatives, "supersedes": supersedes, **options}
        return cast(shapes.SavedDecision, self.call("decide", decision=decision, **fields))

    def decisions(
        self, query: str | None = None, *, after: str | None = None, **options: Unpack[ReadOptions]
    ) -> shapes.Decisions:
        return cast(shapes.Decisions, self.call("decisions", query=query, after=after, **options))

    def task_add(
        self,
        title: str,
        *,
        detail: str | None = None,
        after: Sequence[str] | None = None,
        priority: int | None = None,
        for_agent: str | None = None,
        tags: Sequence[str] | None = None,
        **options: Unpack[WriteOptions],
    ) -> shapes.Saved:
        """`after` names the tasks that must be done first. A higher `priority` is more urgent."""
        fields = {"detail": detail, "after": after, "priority": priority, "for": for_agent, "tags": tags, **options}
        return cast(shapes.Saved, self.call("taskAdd", title=title, **fields))

    def task_list(
        self,
        *,
        state: shapes.TaskState | None = None,
        ready: bool | None = None,
        mine: bool | None = None,
        tag: str | Sequence[str] | None = None,
        limit: int | None = None,
        after: str | None = None,
        **options: Unpack[ReadOptions],
    ) -> shapes.Tasks:
        """Pass a page's `next` as `after` for the one that follows."""
        page = self.call("taskList", state=state, ready=ready, mine=mine, tag=tag, limit=limit, after=after, **options)
        return cast(shapes.Tasks, page)

    def task_get(self, id: str, **options: Unpack[ReadOptions]) -> shapes.Task:
        return cast(shapes.Task, self.call("taskGet", id=id, **options))

    def task_claim(
        self,
        id: str | None = None,
        *,
        lease: str | None = None,
        tag: str | Sequence[str] | None = None,
        this_node: bool | None = None,
        key: str | None = None,
    ) -> shapes.Claim:
        """With no id, the most urgent ready task, if any. This session holds it, and must renew it by `expiresAt`."""
        return cast(shapes.Claim, self.call("taskClaim", id=id, lease=lease, tag=tag, thisNode=this_node, key=key))

    def task_renew(self, id: str, *, lease: str | None = None) -> shapes.Renewed:
        """Stop working on the task if this raises `lease_lost` or `task_closed`."""
        return cast(shapes.Renewed, self.call("taskRenew", id=id, lease=lease))

    def task_release(self, id: str) -> shapes.Changed:
        return cast(shapes.Changed, self.call("taskRelease", id=id))

    def task_done(
        self,
        id: str,
        result: str | None = None,
        *,
        write_back: shapes.WriteBack | None = None,
        **options: Unpack[WriteOptions],
    ) -> shapes.Finished:
        """The result and the write-back are stored together, or not at all."""
        return cast(shapes.Finished, self.call("taskDone", id=id, result=result, writeBack=write_back, **options))

    def task_fail(self, id: str, reason: str, **options: Unpack[WriteOptions]) -> shapes.Saved:
        """The task is not offered again. To have another try it, release it instead."""
        return cast(shapes.Saved, self.call("taskFail", id=id, reason=reason, **options))

    def task_cancel(self, id: str, reason: str | None = None, **options: Unpack[WriteOptions]) -> shapes.Saved:
        return cast(shapes.Saved, self.call("taskCancel", id=id, reason=reason, **options))

    def send(
        self,
        text: str,
        *,
        to: str | Sequence[str] | None = None,
        needs_reply: bool | None = None,
        reply_to: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> shapes.Saved:
        """Without `to`, it goes to all agents, or as a reply to the one that asked."""
        return cast(
            shapes.Saved, self.call("send", text=text, to=to, needsReply=needs_reply, replyTo=reply_to, **options)
        )

    def inbox(
        self,
        *,
        all: bool | None = None,
        everyone: bool | None = None,
        limit: int | None = None,
        **options: Unpack[ReadOptions],
    ) -> shapes.Inbox:
        """The messages that this agent has not answered or acknowledged, oldest first."""
        return cast(shapes.Inbox, self.call("inbox", all=all, everyone=everyone, limit=limit, **options))

    def inbox_ack(self, *ids: str, key: str | None = None) -> shapes.Acknowledged:
        return cast(shapes.Acknowledged, self.call("inboxAck", ids=ids, key=key))

    def wait(
        self,
        *,
        timeout: str | None = None,
        after: str | None = None,
        paths: Sequence[str] | None = None,
        tag: str | Sequence[str] | None = None,
    ) -> shapes.Events:
        """Blocks for a message, a ready task or a document's change, 45 s at most. Pass `cursor` on as `after`."""
        return cast(shapes.Events, self.call("wait", timeout=timeout, after=after, paths=paths, tag=tag))

    def who(self, **options: Unpack[ReadOptions]) -> shapes.Agents:
        """The agents that have written in the last day or hold a task."""
        return cast(shapes.Agents, self.call("who", **options))
