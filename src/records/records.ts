import { crc32 } from "node:zlib";
import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { ACTION, type Action, KIND, RECORD_ID_BYTES } from "../log/header.js";
import { SLOTS_PER_FRAME } from "../log/sqlite-frames.js";
import { type Agent, type Fingerprint, type FrameId, type RecordId, shortId, type Workspace } from "../names.js";
import type { Store } from "../store/store.js";
import { readContent } from "./content.js";
import { digestOfSum } from "./digest.js";
import { inCausalOrder } from "./fold.js";
import { definitionOf, isAppendable } from "./kinds.js";
import type { Content, RecordKind, RecordRow, RecordState, Version } from "./model.js";
import { stateOf } from "./record.js";

// Whole statements are constants, since a text that is built for each call must also be hashed to find its statement.
const RECORDS = `
  SELECT r.ref, r.log, l.workspace, lower(hex(r.id)), r.kind, r.born, r.agent, r.session
  FROM records r JOIN logs l ON l.id = r.log`;
const BY_ID = `${RECORDS} WHERE r.log = ? AND r.id = unhex(?) AND r.kind = ?`;
const BY_REF = `${RECORDS} WHERE r.ref = ?`;
const HELD = `SELECT json_group_array(value) FROM json_each(?) j
  WHERE EXISTS (SELECT 1 FROM records r WHERE r.log = ? AND r.id = unhex(j.value))`;
const BY_CHECKSUM = `${RECORDS} WHERE r.checksum = ? AND +r.log = ? ORDER BY r.born`;

const VERSIONS = `
  SELECT lower(hex(f.id)), v.slot, v.action, v.superseded, v.owner, v.parents, f.agent, f.session,
    f.time + v.slot % ${SLOTS_PER_FRAME}, lower(hex(f.signer)), b.bytes,
    iif(b.slot IS NULL, (SELECT expires_at FROM expired_bodies e WHERE e.slot = v.slot), NULL)
  FROM versions v JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME} LEFT JOIN bodies b ON b.slot = v.slot
  WHERE v.ref = ?`;
const IS_STANDING = `(v.superseded = 0 OR v.action IN (?, ${ACTION.purge}))`;
const STANDING = `${VERSIONS} AND ${IS_STANDING}`;
const STANDING_AFTER = `${STANDING} AND v.slot > ?`;
/**
 * Changes whenever a record's standing versions up to a slot do. The chain shows a rollback, after which slots are used
 * again. The counts show what this connection superseded, erased or filled in, and `data_version` any other's commit.
 */
const STAMP = `
  SELECT json_array(
    (SELECT data_version FROM pragma_data_version), (SELECT hex(chain) FROM frames WHERE seq = max_slot / ${SLOTS_PER_FRAME}),
    versions, slots, bodies)
  FROM (SELECT max(v.slot) AS max_slot, count(*) AS versions, total(v.slot) AS slots, count(b.slot) AS bodies
        FROM versions v LEFT JOIN bodies b ON b.slot = v.slot WHERE v.ref = ? AND ${IS_STANDING} AND v.slot <= ?)`;
const BODIES_LATEST_FIRST = `
  SELECT v.slot FROM versions v JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME} JOIN bodies b ON b.slot = v.slot
  WHERE v.ref = ? ORDER BY f.time + v.slot % ${SLOTS_PER_FRAME} DESC, f.id DESC`;

/** With fewer versions standing, reading them again costs no more than checking that they are unchanged. */
const MANY_VERSIONS = 16;

/** A document's standing versions, as they were last read. */
interface KeptVersions {
  ref: number;
  id: RecordId;
  lastSlot: number;
  stamp: string;
  versions: readonly Version[];
}

type RecordValues<K extends RecordKind> = [number, number, Workspace, RecordId, K, number, Agent, string];
type VersionValues = [
  FrameId,
  number,
  Action,
  number,
  string,
  string,
  Agent,
  string,
  number,
  Fingerprint,
  Buffer | null,
  number | null,
];

function rowOf<K extends RecordKind>(values: RecordValues<K>): RecordRow<K> {
  const [ref, log, workspace, id, kind, born, agent, session] = values;
  return { ref, log, workspace, id, kind, born, agent, session };
}

function versionOf<K extends RecordKind>(kind: K, values: VersionValues): Version<K> {
  const [id, slot, action, superseded, owner, parents, agent, session, time, signer, body, expiredAt] = values;
  return {
    id,
    slot,
    action,
    parents: parents === "" ? [] : (parents.split(",") as FrameId[]),
    time,
    agent,
    session,
    signer,
    owner,
    hasBody: body !== null,
    content: body ? readContent(kind, body) : undefined,
    expiredAt,
    superseded: superseded === 1,
  };
}

export interface Tally {
  memories: number;
  conflicts: number;
  digest: string;
}

/** Narrows the search for a repeated memory to a row or two. Equal checksums prove nothing. */
export function checksumOf(agent: Agent, session: string, subject: string, text: string): number {
  return crc32(`${agent}\n${session}\n${subject}\n${text}`) | 0;
}

/** Reads the views. Call it inside one `store.read` where several answers must agree. */
export class Records {
  private kept: KeptVersions | undefined;

  constructor(private readonly store: Store) {}

  /** The number that stands for a workspace in the tables, if it has a log. */
  logOf(workspace: Workspace): number | undefined {
    return this.store.values<[number]>("SELECT id FROM logs WHERE workspace = ?").get(workspace)?.[0];
  }

  logsOf(workspaces: readonly Workspace[]): number[] {
    return [...new Set(workspaces)].flatMap((workspace) => this.logOf(workspace) ?? []);
  }

  row<K extends RecordKind>(log: number | undefined, id: RecordId, kind: K): RecordRow<K> | undefined {
    const values = this.store.values<RecordValues<K>>(BY_ID).get(log, id, kind);
    return values && rowOf(values);
  }

  find<K extends RecordKind>(workspace: Workspace, id: RecordId, kind: K): RecordState<K> | undefined {
    const row = this.row(this.logOf(workspace), id, kind);
    return row && this.state(row);
  }

  /** Those of the ids that some record of the log has. One question, where most would be asked in vain. */
  heldAmong(log: number | undefined, ids: readonly RecordId[]): Set<RecordId> {
    return new Set(this.store.json<RecordId[]>(HELD, JSON.stringify(ids), log));
  }

  /** Of all workspaces, by ascending ref. */
  rowsAfter(ref: number, limit: number): RecordRow[] {
    return this.rows(`${RECORDS} WHERE r.ref > ? ORDER BY r.ref LIMIT ?`, ref, limit);
  }

  idsOf(refs: readonly number[]): RecordId[] {
    const query =
      "SELECT json_group_array(lower(hex(r.id))) FROM json_each(?) j CROSS JOIN records r ON r.ref = j.value";
    return this.store.json(query, JSON.stringify(refs));
  }

  load(ref: number): RecordState | undefined {
    const values = this.store.values<RecordValues<RecordKind>>(BY_REF).get(ref);
    return values && this.state(rowOf(values));
  }

  /**
   * The record whose id starts with `prefix`, forgotten or not. Undefined if there is none.
   * Records that `isVisible` rejects leave no trace in the answer, or in an error.
   */
  findByPrefix(
    workspace: Workspace,
    prefix: string,
    isVisible?: (record: RecordState) => boolean,
  ): RecordState | undefined {
    const digits = prefix.trim().toLowerCase();
    if (!/^[0-9a-f]+$/.test(digits) || digits.length > RECORD_ID_BYTES * 2) return undefined;
    if (isVisible && digits.length < LIMITS.idPrefixChars) return undefined;
    const [first, second] = this.rows(
      `${RECORDS} WHERE r.log = ? AND r.id BETWEEN unhex(?) AND unhex(?)${isVisible ? "" : " LIMIT 2"}`,
      this.logOf(workspace),
      digits.padEnd(RECORD_ID_BYTES * 2, "0"),
      digits.padEnd(RECORD_ID_BYTES * 2, "f"),
    ).filter((row) => isVisible?.(this.state(row)) ?? true);
    if (first && (second || digits.length < LIMITS.idPrefixChars)) {
      const cause = second
        ? `fits several records, such as ${shortId(first.id)} and ${shortId(second.id)}`
        : "is too short";
      throw new FleetmemError("invalid_input", `The id "${digits}" ${cause}.`, "Give more of the id.");
    }
    return first && this.state(first);
  }

  state<K extends RecordKind>(row: RecordRow<K>): RecordState<K> {
    return stateOf(row, this.standingVersions(row));
  }

  /** The versions that can still matter to the fold. Leaving out the rest keeps a long history from slowing writes. */
  standingVersions<K extends RecordKind>(row: RecordRow<K>): Version<K>[] {
    if (isAppendable(row.kind)) return this.documentVersions(row) as Version<K>[];
    return this.versions(row.kind, STANDING, row.ref, ACTION.forget);
  }

  /** A live record's subject, path or label, without reading any of its versions. */
  subjectOf({ ref }: RecordRow): string | undefined {
    return this.store.values<[string | null]>("SELECT subject FROM records WHERE ref = ?").get(ref)?.[0] ?? undefined;
  }

  /** The content of the latest version that still has any. */
  lastContent<K extends RecordKind>({ ref, kind }: RecordRow<K>): Content<K> | undefined {
    for (const [slot] of this.store.values<[number]>(BODIES_LATEST_FIRST).all(ref)) {
      const [body] = this.store.values<[Buffer]>("SELECT bytes FROM bodies WHERE slot = ?").get(slot) ?? [];
      const content = body && readContent(kind, body);
      if (content) return content;
    }
    return undefined;
  }

  /** What a record was last about, even if it is gone. Null once no body is left to say. */
  lastSubject(row: RecordRow): string | null {
    const content = this.lastContent(row);
    return content ? definitionOf(row.kind).describe(content).subject : null;
  }

  /** Every version, latest first. */
  history<K extends RecordKind>(row: RecordRow<K>): Version<K>[] {
    return inCausalOrder(this.versions(row.kind, VERSIONS, row.ref));
  }

  /** Live memories that may be the same as this one. */
  withChecksum(log: number | undefined, checksum: number): RecordState[] {
    return this.rows(BY_CHECKSUM, checksum, log).map((row) => this.state(row));
  }

  /** Every record of a kind, live or not. Memories are too many to ask for this way. */
  ofKind<K extends RecordKind>(log: number, kind: K): RecordState<K>[] {
    return this.rows<K>(`${RECORDS} WHERE r.log = ? AND r.kind = ? AND r.kind <> ${KIND.memory}`, log, kind).map(
      (row) => this.state(row),
    );
  }

  tally(log: number | undefined, nowMs: number): Tally {
    const row = this.store
      .sql<{ memories: number; conflicts: number; sum: string }>(
        `SELECT conflicts, hex(sum) AS sum,
           memories - (SELECT count(*) FROM records r WHERE r.log = t.log AND r.expires_at <= ?) AS memories
         FROM tallies t WHERE log = ?`,
      )
      .get(nowMs, log) ?? { memories: 0, conflicts: 0, sum: "0" };
    return { memories: row.memories, conflicts: row.conflicts, digest: digestOfSum(BigInt(`0x${row.sum}`)) };
  }

  /** One append looks at its document three times, so the last document with many appends is kept, and read on from there. */
  private documentVersions({ ref, id, kind }: RecordRow): Version[] {
    const stampUpTo = (slot: number): string =>
      (this.store.values<[string]>(STAMP).get(ref, ACTION.purge, slot) as [string])[0];
    const last = this.kept?.ref === ref && this.kept.id === id ? this.kept : undefined;
    const kept = last && last.stamp === stampUpTo(last.lastSlot) ? last : undefined;
    if (last && !kept) this.kept = undefined;
    const added = this.versions(kind, STANDING_AFTER, ref, ACTION.purge, kept?.lastSlot ?? -1);
    const versions = kept ? kept.versions.concat(added) : added;
    if (versions.length < MANY_VERSIONS) return versions;
    if (added.length > 0) {
      const lastSlot = added.reduce((slot, version) => Math.max(slot, version.slot), 0);
      this.kept = { ref, id, lastSlot, stamp: stampUpTo(lastSlot), versions };
    }
    // The projector marks the versions that it supersedes, in a transaction that may yet roll back.
    return versions.map((version) => ({ ...version }));
  }

  private rows<K extends RecordKind = RecordKind>(query: string, ...values: unknown[]): RecordRow<K>[] {
    return this.store
      .values<RecordValues<K>>(query)
      .all(...values)
      .map(rowOf);
  }

  private versions<K extends RecordKind>(kind: K, query: string, ...values: unknown[]): Version<K>[] {
    return this.store
      .values<VersionValues>(query)
      .all(...values)
      .map((version) => versionOf(kind, version));
  }
}
