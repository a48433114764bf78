import copy
import os
import unicodedata
from collections.abc import Sequence
from ssl import SSLContext
from types import EllipsisType
from typing import Any, Literal, Self, Unpack, cast
from uuid import UUID

import httpx

from fleetmem import shapes
from fleetmem._values import plain, to_json
from fleetmem.errors import FleetmemError
from fleetmem.shapes import Filters, MemoryOptions, Name, ReadOptions, Time, WriteOptions


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _confined(held: str | None, asked: object) -> str | None:
    """`...` stands for no argument, since None is most often a user id that is missing."""
    if asked is ...:
        return held
    if asked is not None and not isinstance(asked, str | UUID):
        hint = "Give the subject's name or id as text."
        raise FleetmemError("invalid_input", '"about" must be a string or a UUID.', hint)
    about = unicodedata.normalize("NFC", plain(asked or "").strip())
    if not about:
        hint = "Give the subject to confine the client to. To reach every subject, leave it out altogether."
        raise FleetmemError("identity_required", f'"about" is {asked!r}, which names no subject.', hint)
    if held is not None and about != held:
        raise FleetmemError("forbidden", f'This client is confined to the subject "{held}".', "Use that subject.")
    return about


class Fleetmem:
    """A connection to one node. The token names the agent. Threads may share it."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        workspace: str | None = None,
        session: Name | None = None,
        about: Name | EllipsisType = ...,
        timeout: float = 120,
        verify: SSLContext | bool = True,
    ) -> None:
        """What is left out comes from FLEETMEM_URL, FLEETMEM_TOKEN, FLEETMEM_WORKSPACE and FLEETMEM_SESSION."""
        url = url or os.environ.get("FLEETMEM_URL") or "http://127.0.0.1:7440"
        token = (token or os.environ.get("FLEETMEM_TOKEN", "")).strip()
        if not token or not token.isascii() or not token.isprintable():
            hint = "Pass one that `fleetmem token create` made, or set FLEETMEM_TOKEN."
            raise FleetmemError("unauthenticated", "The API needs a token.", hint)
        self.workspace = os.environ.get("FLEETMEM_WORKSPACE") if workspace is None else workspace
        self.session: str | None = os.environ.get("FLEETMEM_SESSION") if session is None else plain(session)
        self._about = _confined(None, about)
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout, verify=verify)

    @property
    def about(self) -> str | None:
        """The subject that this client is confined to."""
        return self._about

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def using(
        self, *, workspace: str | None = None, session: Name | None = None, about: Name | EllipsisType = ...
    ) -> Self:
        """The same connection, in another workspace or session, or confined to the memories about one subject."""
        other = copy.copy(self)
        other._about = _confined(self._about, about)
        other.workspace = self.workspace if workspace is None else workspace
        other.session = self.session if session is None else plain(session)
        return other

    def call(self, operation: str, /, **fields: Any) -> Any:
        """Any operation by its library name, such as `writeBack`. It is not retried: give a write a `key` for that."""
        # Every release's server honours a scope in the body. That of 0.1 ignores the Fleetmem-About header.
        scope = None if self._about is None else {"workspaces": None, "about": self._about}
        caller = _given({"workspace": self.workspace, "session": self.session, "scope": scope})
        body = to_json({"input": _given(fields), "caller": caller})
        try:
            response = self._http.post(f"v1/calls/{operation}", content=body)
            answer = response.json()
            if response.is_success:
                return answer
            details = dict(answer["error"])
            refusal = FleetmemError(details.pop("code"), details.pop("message"), details.pop("hint"), details)
        except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
            message = f"No fleetmem API answered at {self._http.base_url}: {error}."
            raise FleetmemError("peer_unreachable", message, "Check that `fleetmem serve` runs there.") from error
        raise refusal

    def remember(
        self, text: str, *, subject: Name | None = None, similar: bool | None = None, **options: Unpack[MemoryOptions]
    ) -> shapes.Remembered:
        return cast(shapes.Remembered, self.call("remember", text=text, subject=subject, similar=similar, **options))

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

    def review(self, *, limit: int | None = None, about: Name | None = None, until: Time | None = None) -> shapes.Review:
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
