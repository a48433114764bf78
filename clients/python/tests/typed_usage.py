"""Checked by mypy, which also fails if a line that is ignored here stops being an error."""

from datetime import date, datetime
from typing import assert_type
from uuid import UUID

from fleetmem import AsyncFleetmem, Fleetmem, shapes


async def both_clients_keep_their_types(blocking: Fleetmem, memory: AsyncFleetmem, user: UUID) -> None:
    assert_type(blocking.using(about=user).list(since=date.today()), shapes.Page)
    assert_type(await memory.using(about=user).list(since=date.today()), shapes.Page)
    assert_type(await memory.remember("Likes tea.", subject=user, at=datetime.now()), shapes.Remembered)
    await memory.recall("tea", limit="ten")  # type: ignore[arg-type]
    await memory.recall("tea", user_id=user)  # type: ignore[call-arg]
    memory.forget("id")  # type: ignore[unused-coroutine]
