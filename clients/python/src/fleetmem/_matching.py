import operator
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from typing import Any

from langgraph.store.base import ListNamespacesOp, MatchCondition

from fleetmem._values import plain
from fleetmem.errors import FleetmemError

Operator = Callable[[Any, Any], bool]


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC)
    except (ValueError, OverflowError):
        # `datetime.min` and `datetime.max`, which stand for open ends, cannot move to another zone.
        return time.replace(tzinfo=UTC)


def _compare_times(compare: Operator, value: Any, operand: date) -> bool:
    """As instants, whatever offset the stored text has, or as days in UTC if the operand is only a date."""
    try:
        parsed = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return False
    # A date alone is the start of that day in UTC, as it is for the server.
    stored = parsed.replace(tzinfo=UTC) if len(value) <= len("YYYY-MM-DD") else _in_utc(parsed)
    return compare(stored, _in_utc(operand)) if isinstance(operand, datetime) else compare(stored.date(), operand)


def _equal(value: Any, operand: Any) -> bool:
    if isinstance(operand, date):
        return _compare_times(operator.eq, value, operand)
    return bool(value == plain(operand, UTC))


def _ordered(compare: Operator) -> Operator:
    """As numbers, or else as text if both are, which orders ISO dates."""

    def apply(value: Any, operand: Any) -> bool:
        if isinstance(operand, date):
            return _compare_times(compare, value, operand)
        operand = plain(operand, UTC)
        try:
            return compare(float(value), float(operand))
        except (TypeError, ValueError):
            return isinstance(value, str) and isinstance(operand, str) and compare(value, operand)

    return apply


def _is_in(value: Any, options: Any) -> bool:
    return isinstance(options, list | tuple) and any(_equal(value, option) for option in options)


_OPERATORS: dict[str, Operator] = {
    "$eq": _equal,
    "$ne": lambda value, operand: not _equal(value, operand),
    "$gt": _ordered(operator.gt),
    "$gte": _ordered(operator.ge),
    "$lt": _ordered(operator.lt),
    "$lte": _ordered(operator.le),
    "$in": _is_in,
    "$nin": lambda value, options: not _is_in(value, options),
}


def _meets(value: Any, name: str, operand: Any) -> bool:
    if not name.startswith("$"):
        return isinstance(value, dict) and matches(value.get(name), operand)
    if name not in _OPERATORS:
        hint = f"Use one of: {', '.join(_OPERATORS)}."
        raise FleetmemError("invalid_input", f'"{name}" is not a filter operator.', hint)
    return _OPERATORS[name](value, operand)


def matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return all(_meets(value, plain(name, UTC), operand) for name, operand in wanted.items())
    return _equal(value, wanted)


def _fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    path = condition.path
    labels = namespace if condition.match_type == "prefix" else namespace[len(namespace) - len(path) :]
    return len(path) <= len(namespace) and all(want in ("*", got) for want, got in zip(path, labels, strict=False))


def page_of_namespaces(namespaces: Iterable[tuple[str, ...]], op: ListNamespacesOp) -> list[tuple[str, ...]]:
    found = {one[: op.max_depth] for one in namespaces if all(_fits(one, each) for each in op.match_conditions or ())}
    return sorted(found)[op.offset : op.offset + op.limit]
