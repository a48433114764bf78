"""Inputs and results, with the field names of the API. A newer server may add fields."""

from collections.abc import Sequence
from datetime import date
from typing import Any, Literal, NotRequired, TypedDict
from uuid import UUID

Name = str | UUID
#: ISO 8601 text, a date or a datetime. A naive datetime is local time.
Time = str | date
Kind = Literal["memory", "decision", "document", "task"]
TaskState = Literal["open", "claimed", "done", "failed", "cancelled"]


class WriteOptions(TypedDict, total=False):
    key: str
    allowSecret: bool


class MemoryOptions(WriteOptions, total=False):
    tags: Sequence[str]
    meta: dict[str, Any]
    pin: bool
    at: Time
    expires: str
    replaces: Sequence[str]


class ReadOptions(TypedDict, total=False):
    fresh: bool
    purpose: str


class Filters(ReadOptions, total=False):
    about: Name
    by: str
    tag: str | Sequence[str]
    kind: Kind | Literal["episode"]
    inSession: Name
    since: Time
    until: Time
    pinned: bool


class Written(TypedDict):
    id: str
    version: str
    created: bool
    updated: NotRequired[bool]
    copies: int


class Forgotten(TypedDict):
    id: str


class Conflict(TypedDict):
    version: str
    text: str | None
    agent: str
    session: str
    at: str


class Memory(TypedDict):
    id: str
    version: str
    kind: Kind
    text: str
    subject: str
    agent: str
    workspace: str
    session: str
    tags: list[str]
    meta: dict[str, Any]
    at: str
    pinned: bool
    expiresAt: str | None
    updatedBy: str
    updatedAt: str
    conflicts: list[Conflict]
    # A server of release 0.1 sends none of the rest.
    changedAt: NotRequired[str]
    replaces: NotRequired[list[str]]
    replacedBy: NotRequired[str | None]
    episode: NotRequired[Literal[True]]


class Copy(TypedDict):
    id: str
    subject: str
    agent: str
    at: str


class Recalled(Memory):
    score: float
    newer: NotRequired[str]
    copies: NotRequired[list[Copy]]


class Remembered(Written):
    similar: NotRequired[list[Memory]]


class Captured(TypedDict):
    episodes: list[str]
    memories: list[str]
    copies: int


class Freshness(TypedDict):
    lastSyncAt: str | None
    stalenessSec: float | None
    pending: int
    needsReseed: bool
    unread: NotRequired[int]


class Read(TypedDict):
    freshness: Freshness
    notice: NotRequired[str]
    guard: NotRequired[dict[str, Any]]


class Recall(Read):
    results: list[Recalled]
    match: NotRequired[Literal["strong", "weak", "none"]]


class Group(TypedDict):
    reason: Literal["duplicate", "outdated"]
    memories: list[Memory]
    command: str


class Review(Read):
    groups: list[Group]


class Session(TypedDict):
    session: str
    agent: str
    workspace: str
    startedAt: str
    endedAt: str
    turns: int
    summary: str


class Sessions(Read):
    results: list[Session]


class Page(Read):
    results: list[Memory]
    total: int
    next: str | None


class Document(TypedDict):
    path: str
    text: str
    version: str
    owner: str
    updatedBy: str
    conflicts: list[Conflict]


class Documents(Read):
    documents: list[Document]


class SavedDocument(TypedDict):
    path: str
    version: str
    copies: int


class Decision(TypedDict):
    id: str
    label: str
    date: str
    decision: str
    rationale: str
    decidedBy: str
    alternativesConsidered: list[str]
    supersededBy: str | None


class Decisions(Read):
    results: list[Decision]
    next: str | None


class SavedDecision(TypedDict):
    id: str
    label: str
    copies: int


class Changed(TypedDict):
    id: str
    notice: NotRequired[str]


class Saved(Changed):
    created: bool
    copies: int


class Holder(TypedDict):
    agent: str
    session: str
    node: str


class LateEnd(TypedDict):
    state: Literal["done", "failed", "cancelled"]
    holder: Holder
    fence: int | None
    result: str | None


# "for" and "from" are keywords, so a class body cannot declare them.
_For = TypedDict("_For", {"for": str | None})
_From = TypedDict("_From", {"from": str})


class Task(_For):
    id: str
    title: str
    detail: str | None
    state: TaskState
    holder: Holder | None
    fence: int | None
    after: list[str]
    result: str | None
    priority: int
    tags: list[str]
    agent: str
    at: str
    ready: bool
    blocked: str | None
    expiresAt: str | None
    late: list[LateEnd]


class Tasks(Read):
    results: list[Task]
    next: str | None


class Claim(TypedDict):
    task: Task | None
    fence: int | None
    expiresAt: str | None
    more: NotRequired[bool]
    notice: NotRequired[str]


class Renewed(Changed):
    fence: int
    expiresAt: str


class WriteBack(TypedDict, total=False):
    documents: Sequence[dict[str, Any]]
    decisions: Sequence[dict[str, Any]]
    memories: Sequence[dict[str, Any]]


class Finished(Saved):
    writeBack: NotRequired[dict[str, Any]]


class Message(_From):
    id: str
    to: list[str]
    text: str
    needsReply: bool
    replyTo: str | None
    at: str
    readBy: list[str]


class Inbox(Read):
    results: list[Message]
    total: int


class Acknowledged(TypedDict):
    ids: list[str]
    copies: int


class Event(TypedDict):
    type: Literal["message", "task", "document"]
    id: str
    agent: str
    text: NotRequired[str]
    needsReply: NotRequired[bool]
    replyTo: NotRequired[str | None]
    title: NotRequired[str]
    path: NotRequired[str]


class Events(TypedDict):
    events: list[Event]
    cursor: str


class HeldTask(TypedDict):
    id: str
    title: str
    session: str
    node: str
    expiresAt: str | None


class ActiveAgent(TypedDict):
    agent: str
    lastSeenAt: str
    node: str
    tasks: list[HeldTask]


class Agents(Read):
    results: list[ActiveAgent]
