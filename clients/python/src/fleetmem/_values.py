"""How times and UUIDs become JSON. They become text, and nothing turns them back."""

import json
from collections.abc import Mapping
from datetime import date, datetime, tzinfo
from typing import Any
from uuid import UUID

from fleetmem.errors import FleetmemError


def plain(value: Any, zone: tzinfo | None = None) -> Any:
    """A datetime is written in `zone`, or else in this machine's. A naive one is local time, as elsewhere in Python."""
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Mapping):
        return {plain(name, zone): plain(inner, zone) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner, zone) for inner in value]
    return value


def to_json(value: object, zone: tzinfo | None = None, *, ensure_ascii: bool = True) -> str:
    try:
        return json.dumps(plain(value, zone), ensure_ascii=ensure_ascii, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        hint = "Pass plain data, which may hold datetime, date and UUID values."
        raise FleetmemError("invalid_input", f"The input is not JSON: {error}.", hint) from error
