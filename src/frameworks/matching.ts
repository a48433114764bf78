import { isDeepStrictEqual } from "node:util";
import type { ListNamespacesOperation, MatchCondition } from "@langchain/langgraph-checkpoint";
import { FleetmemError } from "../errors.js";

type Operator = (value: unknown, operand: unknown) => boolean;

/** As numbers, or else as text if both are, which orders ISO dates. NaN where there is no order. */
function order(value: unknown, operand: unknown): number {
  const difference = Number(value) - Number(operand);
  if (!Number.isNaN(difference) || typeof value !== "string" || typeof operand !== "string") return difference;
  return Number(value > operand) - Number(value < operand);
}

const isIn: Operator = (value, list) => Array.isArray(list) && list.some((one) => isDeepStrictEqual(value, one));

const OPERATORS = new Map<string, Operator>([
  ["$eq", isDeepStrictEqual],
  ["$ne", (value, operand) => !isDeepStrictEqual(value, operand)],
  ["$gt", (value, operand) => order(value, operand) > 0],
  ["$gte", (value, operand) => order(value, operand) >= 0],
  ["$lt", (value, operand) => order(value, operand) < 0],
  ["$lte", (value, operand) => order(value, operand) <= 0],
  ["$in", isIn],
  ["$nin", (value, list) => !isIn(value, list)],
]);

export function matches(value: unknown, filter: unknown): boolean {
  if (typeof filter !== "object" || filter === null || Array.isArray(filter)) return isDeepStrictEqual(value, filter);
  return Object.entries(filter).every(([name, operand]) => {
    if (!name.startsWith("$")) return matches((value as Record<string, unknown> | undefined)?.[name], operand);
    const operator = OPERATORS.get(name);
    if (operator) return operator(value, operand);
    const known = [...OPERATORS.keys()].join(", ");
    throw new FleetmemError("invalid_input", `"${name}" is not a filter operator.`, `Use one of: ${known}.`);
  });
}

function meets(namespace: readonly string[], { matchType, path }: MatchCondition): boolean {
  const start = matchType === "prefix" ? 0 : namespace.length - path.length;
  return path.length <= namespace.length && path.every((label, at) => label === "*" || label === namespace[start + at]);
}

export function pageOfNamespaces(all: readonly string[][], operation: ListNamespacesOperation): string[][] {
  const { matchConditions = [], maxDepth, offset = 0, limit = all.length } = operation;
  const found = all.filter((namespace) => matchConditions.every((condition) => meets(namespace, condition)));
  const cut = found.map((namespace) => namespace.slice(0, maxDepth));
  return [...new Map(cut.map((namespace) => [namespace.join(":"), namespace]))]
    .sort(([a], [b]) => a.localeCompare(b))
    .slice(offset, offset + limit)
    .map(([, namespace]) => namespace);
}
