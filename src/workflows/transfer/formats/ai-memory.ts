import { isJsonObject } from "../../../json.js";
import { type Entry, type Fields, isBlank, present } from "./entry.js";
import { mergedMeta, realNames } from "./own-record.js";

/** The states in which ai-memory itself hides a row from every read. */
const HIDDEN_STATES = new Set(["tombstoned", "quarantined", "contaminated"]);

export function isAiMemory(record: Fields): boolean {
  return "content" in record && ("namespace" in record || "tier" in record);
}

/** An export's links, by the id of the memory that each starts from. */
export function linksBySource(envelope: Fields): Map<unknown, Fields[]> {
  const links = new Map<unknown, Fields[]>();
  for (const link of [envelope.links].flat().filter(isJsonObject)) {
    const from = links.get(link.source_id) ?? [];
    from.push(link);
    links.set(link.source_id, from);
  }
  return links;
}

export function aiMemoryRecord(record: Fields, line: number, links: Map<unknown, Fields[]>): Entry {
  const { content, tags, created_at, metadata, ...others } = present(record);
  const own = isJsonObject(metadata) ? metadata : {};
  const state = String(others.lifecycle_state ?? own.lifecycle_state).toLowerCase();
  if (HIDDEN_STATES.has(state)) return { line, reason: `It is ${state} in ai-memory.` };
  if (typeof content !== "string" || isBlank(content)) return { line, reason: 'It has no "content".' };

  // A title often holds the words that a search will use.
  const { title, namespace, id } = others;
  const text = typeof title === "string" && !content.includes(title) ? `${title}\n\n${content}` : content;
  return {
    line,
    fields: present({
      text,
      ...realNames({ agent: own.agent_id, session: own.session_id }),
      at: created_at,
      expiresAt: others.expires_at,
      tags,
      meta: mergedMeta(metadata, present({ ...others, links: links.get(id) })),
    }),
    suggested: realNames({ subject: namespace, workspace: namespace }),
    essence: JSON.stringify([String(id), text]),
    likeness: id?.toString(),
  };
}
