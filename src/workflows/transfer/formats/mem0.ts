import { isoTime } from "../../../clock.js";
import { DAY_MS } from "../../../limits.js";
import { type Entry, type Fields, isBlank, present } from "./entry.js";
import { mergedMeta, realNames } from "./own-record.js";

/** What mem0's `get_all` returns unless it is asked for more. */
const DEFAULT_PAGE = 20;

export function isMem0(record: Fields): boolean {
  return "memory" in record;
}

/** mem0 names the last day on which a memory holds. */
function endOfDay(date: unknown): unknown {
  const nextMs = /^\d{4}-\d\d-\d\d$/.test(String(date)) && Date.parse(String(date)) + DAY_MS;
  return nextMs ? isoTime(nextMs).slice(0, 10) : date;
}

export function mem0Record(record: Fields, line: number): Entry {
  // The TypeScript SDK writes some names in camelCase and some not.
  const snakeCased = Object.entries(record).map(([name, value]) => [
    name.replace(/(?<=[a-z])[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    value,
  ]);
  const { memory, metadata, created_at, ...others } = present(Object.fromEntries(snakeCased));
  if (isBlank(memory)) return { line, reason: 'It has no "memory".' };

  const { subject, agent, session } = realNames({
    subject: others.user_id,
    agent: others.agent_id,
    session: others.run_id,
  });
  if (subject) delete others.user_id;
  if (agent) delete others.agent_id;
  if (session) delete others.run_id;
  return {
    line,
    fields: present({
      text: memory,
      subject,
      agent,
      session: session ?? subject,
      at: created_at,
      expiresAt: endOfDay(others.expiration_date),
      tags: Array.isArray(others.categories) ? others.categories : undefined,
      meta: mergedMeta(metadata, others),
    }),
    essence: JSON.stringify([String(others.id), memory]),
    likeness: others.id?.toString(),
  };
}

/** Why an export may be only the first page of what mem0 holds. */
export function mem0Warning(count: number, envelope: Fields): string | undefined {
  if (!isBlank(envelope.next)) {
    return 'This mem0 export looks cut short: its "next" points to another page. Export and import the other pages too.';
  }
  if (count !== DEFAULT_PAGE) return undefined;
  return `This mem0 export looks cut short: it has exactly ${DEFAULT_PAGE} items, mem0's default limit. Export again with a higher top_k (or limit).`;
}
