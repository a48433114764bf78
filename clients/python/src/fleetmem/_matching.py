import operator
from collections.abc import Callable, Iterable
from typing import Any

from langgraph.store.base import ListNamespacesOp, MatchCondition

from fleetmem.errors import FleetmemError

Operator = Callable[[Any, Any], bool]


def _ordered(compare: Operator) -> Operator:
    """As numbers, or else as text if both are, which orders ISO dates."""

    def apply(value: Any, operand: Any) -> bool:
        try:
            return compare(float(value), float(operand))
        except (TypeError, ValueError):
            return isinstance(value, str) and isinstance(operand, str) and compare(value, operand)

    return apply


def _is_in(value: Any, options: Any) -> bool:
    return isinstance(options, list | tuple) and value in options


_OPERATORS: dict[str, Operator] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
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
        return all(_meets(value, name, operand) for name, operand in wanted.items())
    return bool(value == (list(wanted) if isinstance(wanted, tuple) else wanted))


def _fits(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    path = condition.path
    labels = namespace if condition.match_type == "prefix" else namespace[len(namespace) - len(path) :]
    return len(path) <= len(namespace) and all(want in ("*", got) for want, got in zip(path, labels, strict=False))


def page_of_namespaces(namespaces: Iterable[tuple[str, ...]], op: ListNamespacesOp) -> list[tuple[str, ...]]:
    found = {one[: op.max_depth] for one in namespaces if all(_fits(one, each) for each in op.match_conditions or ())}
    return sorted(found)[op.offset : op.offset + op.limit]
