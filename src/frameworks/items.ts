// How a LangGraph item is kept as a memory. Permanent, and the same in clients/python: both editions share items.
import { createHash } from "node:crypto";
import type { Item } from "@langchain/langgraph-checkpoint";
import { LIMITS } from "../limits.js";
import type { Memory } from "../records/report.js";

/** `json` is the value as text, so that numbers which JavaScript cannot hold survive for Python. */
interface Stored {
  v: 1;
  namespace: string[];
  key: string;
  json: string;
}

export interface StoredItem {
  id: string;
  item: Item;
}

// Tags are trimmed, normalised and short, and labels are none of these.
const hashOf = (parts: readonly string[]): string =>
  createHash("sha256").update(parts.join("\0")).digest("hex").slice(0, 24);

export const prefixTag = (prefix: readonly string[]): string =>
  prefix.length ? `lg-ns:${hashOf(prefix)}` : "langgraph";
export const keyTag = (namespace: readonly string[], key: string): string =>
  `lg-key:${hashOf([...namespace, "", key])}`;

export function subjectOf(namespace: readonly string[]): string {
  return [...`langgraph:${namespace.join(".")}`].slice(0, LIMITS.subjectChars / 2).join("");
}

/** The strings and numbers in a value. */
export function wordsOf(value: unknown): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(wordsOf) : [];
}

export function memoryFields(
  { namespace, key, value }: Pick<Item, "namespace" | "key" | "value">,
  words: readonly string[],
): { text: string; tags: string[]; meta: { langgraph: Stored } } {
  return {
    // The address is in the text, or two items with one value would count as a repeat.
    text: [...words, `(${namespace.join(".")} ${JSON.stringify(key)})`].join("\n"),
    tags: [prefixTag([]), ...namespace.map((_, end) => prefixTag(namespace.slice(0, end + 1))), keyTag(namespace, key)],
    meta: { langgraph: { v: 1, namespace, key, json: JSON.stringify(value) } },
  };
}

export function itemOf({ id, meta, at, updatedAt }: Memory): StoredItem | undefined {
  const stored = meta.langgraph as Stored | undefined;
  if (stored?.v !== 1) return undefined;
  const { namespace, key, json } = stored;
  const times = { createdAt: new Date(at), updatedAt: new Date(updatedAt) };
  return { id, item: { namespace, key, value: JSON.parse(json), ...times } };
}

/** Writers that did not see each other each make a memory for one key. The one written last is the item. */
export function latestOf<Found extends Item>(items: readonly Found[]): Found[] {
  const latest = new Map<string, Found>();
  for (const item of items) {
    const address = JSON.stringify([item.namespace, item.key]);
    if (item.updatedAt >= (latest.get(address) ?? item).updatedAt) latest.set(address, item);
  }
  return [...latest.values()];
}
