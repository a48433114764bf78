import type { Workspaces } from "../../call/freshness.js";
import type { Random } from "../../clock.js";
import { canonicalJson } from "../../json.js";
import { LIMITS } from "../../limits.js";
import { sha256Hex } from "../../log/bytes.js";
import type { Agent, Workspace } from "../../names.js";
import type { Store } from "../../store/store.js";
import type { Change } from "./difference.js";
import { faultsOfReceipts, type Receipt, type Receipts, type Seen } from "./receipts.js";

export const OBLIGATION_STATES = ["pending", "diverged", "closed"] as const;
export type ObligationState = (typeof OBLIGATION_STATES)[number];

/** What it takes to run a read again. It may hold a query, so it is erased when the obligation closes. */
export interface ReadRequest {
  operation: string;
  input: unknown;
  caller: object;
}

export interface Obligation {
  id: string;
  state: ObligationState;
  agent: string | null;
  workspace: Workspace;
  /** How many reads it stands for, and when the last was made. */
  reads: number;
  lastReadAt: number;
  /** Null once closed, and where it stands for all reads past the limit. */
  request: ReadRequest | null;
  /** Those of its first read. */
  receipts: Receipts & { obligation: Receipt<"obligation"> };
  changes: Change[];
  closedAt: number | null;
  note: string | null;
}

export interface FreshRead {
  agent: Agent | undefined;
  workspaces: Workspaces;
  purpose: string;
  request: ReadRequest | undefined;
}

/** A fresh read that fell back on the stale copy. */
interface StaleRead extends FreshRead {
  atMs: number;
  seen: Seen[];
}

export interface ObligationFilter {
  /** Null is for reads that named no agent. Undefined is for all. */
  agent?: string | null | undefined;
  workspace?: string | undefined;
  state?: ObligationState | undefined;
  idPrefix?: string | undefined;
}

const ID_BYTES = 16;
const OVERFLOW_PURPOSE = "further reads made offline";

type Row = Omit<Obligation, "request" | "receipts" | "changes"> & {
  request: string | null;
  receipts: string;
  changes: string;
};

function select(store: Store, clause: string, terms: object = {}): Obligation[] {
  const columns = `id, state, nullif(agent, '') AS agent, workspace, reads, last_read_at AS lastReadAt, request, receipts,
    changes, closed_at AS closedAt, note`;
  return store
    .sql<Row>(`SELECT ${columns} FROM obligations ${clause}`)
    .all(terms)
    .map((row) => ({
      ...row,
      request: JSON.parse(row.request ?? "null"),
      receipts: JSON.parse(row.receipts),
      changes: JSON.parse(row.changes),
    }));
}

/** Those that need the agent first, and the newest first among equals. */
export function findObligations(store: Store, filter: ObligationFilter): Obligation[] {
  const { agent, workspace = null, state = null, idPrefix = "" } = filter;
  return select(
    store,
    `WHERE agent = coalesce(@agent, agent) AND workspace = coalesce(@workspace, workspace)
       AND state = coalesce(@state, state) AND substr(id, 1, length(@idPrefix)) = @idPrefix
     ORDER BY state <> 'diverged', state <> 'pending', seq DESC`,
    { agent: agent === null ? "" : (agent ?? null), workspace, state, idPrefix },
  );
}

/** Those whose read has yet to run again. */
export function dueObligations(store: Store): Obligation[] {
  return select(store, "WHERE due = 1");
}

/**
 * Stores the obligation of a fallback, and returns the read's receipts. A repeat that saw the same joins the pending
 * one. Past the limit, all of an agent's reads join one that watches their whole workspaces, so none goes unchecked.
 */
export function openObligation(
  { store, random }: { store: Store; random: Random },
  read: StaleRead,
  sign: (id: string, purpose: string) => Receipts,
): Promise<Receipts> {
  const { agent = "", workspaces, atMs, purpose, seen } = read;
  const samenessOf = (...parts: unknown[]): string => sha256Hex(canonicalJson([agent, workspaces, ...parts]));
  return store.writeAsync(() => {
    const join = (sameness: string, states: string): string | undefined =>
      store
        .sql<{ id: string }>(
          `UPDATE obligations SET reads = reads + 1, last_read_at = ?, due = 1
           WHERE agent = ? AND workspace = ? AND state IN (${states}) AND sameness = ? RETURNING id`,
        )
        .get(atMs, agent, workspaces[0], sameness)?.id;
    const insert = (sameness: string, why: string, request: ReadRequest | undefined): Receipts => {
      const id = random(ID_BYTES).toString("hex");
      const receipts = sign(id, why);
      store
        .sql(
          `INSERT INTO obligations (id, agent, workspace, sameness, last_read_at, request, receipts)
           VALUES (?, ?, ?, ?, ?, ?, ?)`,
        )
        .run(
          id,
          agent,
          workspaces[0],
          sameness,
          atMs,
          request ? JSON.stringify(request) : null,
          JSON.stringify(receipts),
        );
      return receipts;
    };

    const exact = samenessOf(purpose, read.request?.operation, read.request?.input, seen);
    const repeated = join(exact, "'pending'");
    if (repeated) return sign(repeated, purpose);
    const open = store
      .sql<{ count: number }>(
        "SELECT count(*) AS count FROM obligations WHERE agent = ? AND workspace = ? AND state <> 'closed'",
      )
      .get(agent, workspaces[0]);
    if ((open?.count ?? 0) < LIMITS.openObligations) return insert(exact, purpose, read.request);
    const overflow = join(samenessOf(), "'pending', 'diverged'");
    return overflow ? sign(overflow, purpose) : insert(samenessOf(), OVERFLOW_PURPOSE, undefined);
  });
}

export function closeObligation(store: Store, id: string, nowMs: number, note: string | null): void {
  store.write(() => {
    store
      .sql(
        `UPDATE obligations SET state = 'closed', due = 0, request = NULL, sameness = '', closed_at = ?, note = ?
         WHERE id = ? AND state <> 'closed'`,
      )
      .run(nowMs, note, id);
    store
      .sql(
        `DELETE FROM obligations WHERE seq IN
           (SELECT seq FROM obligations WHERE closed_at IS NOT NULL ORDER BY closed_at DESC LIMIT -1 OFFSET ?) AND id <> ?`,
      )
      .run(LIMITS.closedObligationsKept, id);
  });
}

/** Saves what running the read again showed, unless another process got there first or a further read has joined. */
export function recordRecheck(
  store: Store,
  { id, reads }: Obligation,
  changes: readonly Change[],
  nowMs: number,
): Promise<void> {
  // Undone by a power cut, it is only due again.
  return store.writeNote(() => {
    const isSaved = store
      .sql("UPDATE obligations SET state = 'diverged', due = 0, changes = ? WHERE id = ? AND reads = ? AND due = 1")
      .run(JSON.stringify(changes), id, reads).changes;
    if (isSaved && changes.length === 0) closeObligation(store, id, nowMs, null);
  });
}

export interface ReceiptProblem {
  workspace: string;
  message: string;
}

/** Checks every stored receipt against the key of this node. It needs no network. */
export function checkStoredReceipts({ store, key }: { store: Store; key: { fingerprint: string } }): ReceiptProblem[] {
  const rows = store
    .sql<{ id: string; agent: string; workspace: string; receipts: string }>(
      "SELECT id, agent, workspace, iif(json_valid(receipts), receipts, 'null') AS receipts FROM obligations",
    )
    .all();
  return rows.flatMap(({ id, agent, workspace, receipts: json }) => {
    const receipts: Receipts = JSON.parse(json);
    const faults = faultsOfReceipts(receipts, key.fingerprint);
    if (faults.length === 0) {
      const signed = receipts.obligation;
      const isOwn = signed?.id === id && (signed.agent ?? "") === agent && signed.logs[0]?.workspace === workspace;
      if (!isOwn) faults.push("its receipts were signed for another obligation");
    }
    return faults.map((fault) => ({ workspace, message: `Obligation ${id}: ${fault}.` }));
  });
}
