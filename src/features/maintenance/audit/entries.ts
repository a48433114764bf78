import { type Clock, isoTime } from "../../../clock.js";
import { isJsonObject } from "../../../json.js";
import { LIMITS } from "../../../limits.js";
import { decodeBody } from "../../../log/body.js";
import { ACTION, type Change, KIND } from "../../../log/header.js";
import { epochMsOf } from "../../../log/hybrid-time.js";
import { SLOTS_PER_FRAME, type SqliteFrames, slotOf } from "../../../log/sqlite-frames.js";
import { type Agent, type Fingerprint, foldName, isSystemLog, type Workspace } from "../../../names.js";
import { readContent } from "../../../records/content.js";
import { definitionOf, isCumulative, isRecordKind } from "../../../records/kinds.js";
import type { RecordRow } from "../../../records/model.js";
import type { Records } from "../../../records/records.js";
import type { Roster } from "../../../roster/roster.js";
import { pacer } from "../../../store/pace.js";
import type { Store } from "../../../store/store.js";
import { phraseOf } from "./wording.js";

/** One change to one record, or to the roster. All but `about` and `step` comes from the signed header. */
export interface AuditEntry {
  /** By the writer's clock. */
  at: string;
  /** When this node stored it, by its own. */
  storedAt: string;
  /** Null for the roster. */
  workspace: string | null;
  agent: string;
  session: string;
  node: string;
  fingerprint: string;
  action: string;
  kind: string;
  id: string;
  version: string;
  /** A subject, a path, a decision's label or a node's name. Null once no body is left to say. */
  about: string | null;
  /** For a task or a message: what the change did, while its body is there to say. */
  step?: string | undefined;
}

export interface AuditFilter {
  workspace?: Workspace | undefined;
  by?: Agent | undefined;
  /** The start of a record's id. */
  id?: string | undefined;
  about?: string | undefined;
  action?: string | undefined;
  kind?: string | undefined;
  /** Words that an entry must all hold, in any field and any letter case. */
  search?: string | undefined;
  since?: number | undefined;
  until?: number | undefined;
}

export interface AuditParts {
  store: Store;
  frames: SqliteFrames;
  records: Records;
  clock: Clock;
}

interface FrameRow {
  seq: number;
  log: number;
  position: number;
  workspace: Workspace;
  agent: Agent | null;
}

const nameIn = (numbers: Record<string, number>, value: number): string =>
  Object.keys(numbers).find((name) => numbers[name] === value) ?? `unknown (${value})`;

/** How many records' last subjects one call remembers. */
const SUBJECTS_KEPT = 10_000;

function memberIn(roster: Roster, body: Buffer | null | undefined): string | null {
  const entry = body && decodeBody(body);
  return isJsonObject(entry) && typeof entry.node === "string" ? roster.nameOf(entry.node as Fingerprint) : null;
}

function stepOf({ kind }: Change, body: Buffer | null | undefined): Pick<AuditEntry, "step"> {
  const content = body && isCumulative(kind) && readContent(kind, body);
  return content ? { step: definitionOf(kind).step?.(content) } : {};
}

function lastSubjectOf(records: Records, row: RecordRow): string | null {
  const { shown } = records.state(row);
  if (!shown) return records.lastSubject(row);
  return shown.content ? definitionOf(row.kind).describe(shown.content).subject : null;
}

/** Says what records are about. The history of one that is gone is looked at once, not for each of its entries. */
function subjectFinder(records: Records): (log: number, change: Change) => string | null {
  const gone = new Map<number, string | null>();
  return (log, { record, kind }) => {
    const row = isRecordKind(kind) && records.row(log, record, kind);
    if (!row) return null;
    const live = records.subjectOf(row);
    if (live !== undefined) return live || null;
    if (gone.size >= SUBJECTS_KEPT) gone.clear();
    if (!gone.has(row.ref)) gone.set(row.ref, lastSubjectOf(records, row));
    return gone.get(row.ref) ?? null;
  };
}

function entryTest({ action, kind, search = "" }: AuditFilter): (entry: AuditEntry) => boolean {
  const words = foldName(search).split(/\s+/).filter(Boolean);
  return (entry) => {
    if ((action ?? entry.action) !== entry.action || (kind ?? entry.kind) !== entry.kind) return false;
    if (words.length === 0) return true;
    const { agent, node, session, workspace, about, step, id, version } = entry;
    const fields = [
      agent,
      node,
      session,
      workspace ?? "roster",
      about,
      step,
      entry.action,
      entry.kind,
      phraseOf(entry),
    ];
    const said = foldName(fields.join("\n"));
    // Short words would be found in most ids by chance.
    const isId = (word: string): boolean =>
      word.length >= LIMITS.idPrefixChars && (id.startsWith(word) || version.startsWith(word));
    return words.every((word) => said.includes(word) || isId(word));
  };
}

/** Changes in the order this node stored them, newest first, from just before the slot `before`. */
export async function auditEntries(
  parts: AuditParts,
  roster: Roster,
  filter: AuditFilter,
  { limit, before = Number.MAX_SAFE_INTEGER }: { limit: number; before: number | undefined },
): Promise<{ entries: AuditEntry[]; next: number | null }> {
  const { workspace, by, id = "", about, since = -Infinity, until = Infinity } = filter;
  const pace = pacer(parts.clock);
  const previous = parts.store.sql<FrameRow>(
    `SELECT seq, log, f.position, workspace, agent FROM frames f CROSS JOIN logs l ON l.id = f.log
     WHERE seq < ? ORDER BY seq DESC LIMIT 1`,
  );
  const subjectOf = subjectFinder(parts.records);
  const isWanted = entryTest(filter);
  const entries: AuditEntry[] = [];
  for (let row = previous.get(before / SLOTS_PER_FRAME); row; row = previous.get(row.seq)) {
    await pace();
    if ((workspace ?? row.workspace) !== row.workspace || (by ?? row.agent) !== row.agent) continue;
    const [stored] = parts.frames.after(row.log, row.position - 1, 1);
    const header = stored?.frame.header;
    if (!stored || !header || epochMsOf(header.time) < since || epochMsOf(header.time) > until) continue;
    for (const [index, change] of [...header.changes.entries()].reverse()) {
      const slot = slotOf(row.seq, index);
      if (slot >= before || !change.record.startsWith(id)) continue;
      const found = isSystemLog(row.workspace) ? memberIn(roster, stored.bodies[index]) : subjectOf(stored.log, change);
      if (about !== undefined && found !== about) continue;
      const entry = {
        at: isoTime(epochMsOf(header.time)),
        storedAt: isoTime(stored.storedAt),
        workspace: isSystemLog(row.workspace) ? null : row.workspace,
        agent: header.agent,
        session: header.session,
        node: roster.nameOf(stored.frame.signer),
        fingerprint: stored.frame.signer,
        action: nameIn(ACTION, change.action),
        kind: isRecordKind(change.kind) ? definitionOf(change.kind).name : nameIn(KIND, change.kind),
        id: change.record,
        version: stored.frame.id,
        about: found,
        ...stepOf(change, stored.bodies[index]),
      };
      if (!isWanted(entry)) continue;
      if (entries.length === limit) return { entries, next: slot + 1 };
      entries.push(entry);
    }
  }
  return { entries, next: null };
}
