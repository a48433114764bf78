import { crc32 } from "node:zlib";
import { FleetmemError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { ACTION, KIND, RECORD_ID_BYTES } from "../log/header.js";
import { SLOTS_PER_FRAME } from "../log/sqlite-frames.js";
import { type Agent, type FrameId, type RecordId, shortId, type Workspace } from "../names.js";
import type { Store } from "../store/store.js";
import { type RecordKind, readContent } from "./content.js";
import { digestOfSum } from "./digest.js";
import { latestFirst } from "./fold.js";
import { type RecordRow, type RecordState, stateOf, type Version } from "./record.js";

const SELECT_RECORD = `
  SELECT r.ref, r.log, l.workspace, lower(hex(r.id)) AS id, r.kind, r.born, r.agent, r.session
  FROM records r JOIN logs l ON l.id = r.log`;

const SELECT_VERSIONS = `
  SELECT lower(hex(f.id)) AS id, v.slot, v.action, v.superseded, v.owner, v.parents, f.agent, f.session,
    f.time + v.slot % ${SLOTS_PER_FRAME} AS time, lower(hex(f.signer)) AS signer, b.bytes AS body
  FROM versions v JOIN frames f ON f.seq = v.slot / ${SLOTS_PER_FRAME} LEFT JOIN bodies b ON b.slot = v.slot
  WHERE v.ref = ?`;

type VersionRow = Omit<Version, "superseded" | "parents" | "content" | "hasBody"> & {
  superseded: number;
  parents: string;
  body: Buffer | null;
};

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
  constructor(private readonly store: Store) {}

  /** The number that stands for a workspace in the tables, if it has a log. */
  logOf(workspace: Workspace): number | undefined {
    return this.store.sql<{ id: number }>("SELECT id FROM logs WHERE workspace = ?").get(workspace)?.id;
  }

  row<K extends RecordKind>(log: number | undefined, id: RecordId, kind: K): RecordRow<K> | undefined {
    return this.store
      .sql<RecordRow<K>>(`${SELECT_RECORD} WHERE r.log = ? AND r.id = unhex(?) AND r.kind = ?`)
      .get(log, id, kind);
  }

  find<K extends RecordKind>(workspace: Workspace, id: RecordId, kind: K): RecordState<K> | undefined {
    const row = this.row(this.logOf(workspace), id, kind);
    return row && this.state(row);
  }

  /** Of all workspaces, by ascending ref. */
  rowsAfter(ref: number, limit: number): RecordRow[] {
    return this.store.sql<RecordRow>(`${SELECT_RECORD} WHERE r.ref > ? ORDER BY r.ref LIMIT ?`).all(ref, limit);
  }

  load(ref: number): RecordState | undefined {
    const row = this.store.sql<RecordRow>(`${SELECT_RECORD} WHERE r.ref = ?`).get(ref);
    return row && this.state(row);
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
    const [first, second] = this.store
      .sql<RecordRow>(
        `${SELECT_RECORD} WHERE r.log = ? AND r.id BETWEEN unhex(?) AND unhex(?)${isVisible ? "" : " LIMIT 2"}`,
      )
      .all(this.logOf(workspace), digits.padEnd(RECORD_ID_BYTES * 2, "0"), digits.padEnd(RECORD_ID_BYTES * 2, "f"))
      .filter((row) => isVisible?.(this.state(row)) ?? true);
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
    const final = row.kind === KIND.document ? ACTION.purge : ACTION.forget;
    return this.versions(row, `${SELECT_VERSIONS} AND (v.superseded = 0 OR v.action IN (${final}, ${ACTION.purge}))`);
  }

  /** Every version, latest first. */
  history<K extends RecordKind>(row: RecordRow<K>): Version<K>[] {
    return this.versions(row, SELECT_VERSIONS).sort(latestFirst);
  }

  /** Live memories that may be the same as this one. */
  withChecksum(log: number | undefined, checksum: number): RecordState<typeof KIND.memory>[] {
    return this.store
      .sql<RecordRow<typeof KIND.memory>>(`${SELECT_RECORD} WHERE r.checksum = ? AND +r.log = ? ORDER BY r.born`)
      .all(checksum, log)
      .map((row) => this.state(row));
  }

  /** Every record of a kind, live or not. Memories are too many to ask for this way. */
  ofKind(log: number, kind: Exclude<RecordKind, typeof KIND.memory>): RecordState[] {
    return this.store
      .sql<RecordRow>(`${SELECT_RECORD} WHERE r.log = ? AND r.kind = ? AND r.kind <> ${KIND.memory}`)
      .all(log, kind)
      .map((row) => this.state(row));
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

  private versions<K extends RecordKind>(row: RecordRow<K>, query: string): Version<K>[] {
    return this.store
      .sql<VersionRow>(query)
      .all(row.ref)
      .map(({ body, parents, superseded, ...version }) => ({
        ...version,
        superseded: superseded === 1,
        parents: parents === "" ? [] : (parents.split(",") as FrameId[]),
        hasBody: body !== null,
        content: body ? readContent(row.kind, body) : undefined,
      }));
  }
}
