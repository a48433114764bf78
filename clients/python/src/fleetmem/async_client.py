from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import httpx

from fleetmem._connection import Connection
from fleetmem.client import Fleetmem

P = ParamSpec("P")
R = TypeVar("R")


def _awaited(
    method: Callable[Concatenate[Fleetmem, P], R],
) -> Callable[Concatenate["AsyncFleetmem", P], Coroutine[Any, Any, R]]:
    """A method of Fleetmem only passes on the result of `self.call`, which on the async client is a coroutine."""

    @wraps(method)
    async def run(self: "AsyncFleetmem", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await cast(Awaitable[R], method(cast(Fleetmem, self), *args, **kwargs))

    return run


class AsyncFleetmem(Connection[httpx.AsyncClient]):
    """Fleetmem with methods to await. The tasks of one event loop may share it."""

    _http_class = httpx.AsyncClient

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def call(self, operation: str, /, **fields: Any) -> Any:
        """Any operation by its library name, such as `writeBack`. It is not retried: give a write a `key` for that."""
        try:
            response = await self._http.send(self._request(operation, fields))
        except (httpx.HTTPError, ValueError) as error:
            raise self._unreachable(error) from error
        return self._answer(response)

    remember = _awaited(Fleetmem.remember)
    capture = _awaited(Fleetmem.capture)
    recall = _awaited(Fleetmem.recall)
    review = _awaited(Fleetmem.review)
    sessions = _awaited(Fleetmem.sessions)
    list = _awaited(Fleetmem.list)
    get = _awaited(Fleetmem.get)
    revise = _awaited(Fleetmem.revise)
    forget = _awaited(Fleetmem.forget)
    state_read = _awaited(Fleetmem.state_read)
    state_write = _awaited(Fleetmem.state_write)
    decide = _awaited(Fleetmem.decide)
    decisions = _awaited(Fleetmem.decisions)
    task_add = _awaited(Fleetmem.task_add)
    task_list = _awaited(Fleetmem.task_list)
    task_get = _awaited(Fleetmem.task_get)
    task_claim = _awaited(Fleetmem.task_claim)
    task_renew = _awaited(Fleetmem.task_renew)
    task_release = _awaited(Fleetmem.task_release)
    task_done = _awaited(Fleetmem.task_done)
    task_fail = _awaited(Fleetmem.task_fail)
    task_cancel = _awaited(Fleetmem.task_cancel)
    send = _awaited(Fleetmem.send)
    inbox = _awaited(Fleetmem.inbox)
    inbox_ack = _awaited(Fleetmem.inbox_ack)
    wait = _awaited(Fleetmem.wait)
    who = _awaited(Fleetmem.who)
