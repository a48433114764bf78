// Renewals are not frames, so a node knows of a lease's end only what the voters last told it. This keeps that.
import type { Uses } from "../../call/parts.js";
import { LIMITS } from "../../limits.js";
import type { RecordId, Workspace } from "../../names.js";
import { recordsIn, type WorkspaceRecords } from "../../records/workspace-records.js";
import type { Store } from "../../store/store.js";
import type { Taken } from "../../sync/voting/ballots.js";
import { QUEUE } from "./kinds.js";
import type { Task } from "./task.js";

export type LeaseParts = Uses<"clock" | "records" | "store" | "voting">;

export interface KnownLease {
  ref: number;
  id: RecordId;
  fence: number;
  /** Once it has lapsed: when this node learnt so. */
  expiresAt: number;
  /** 1 if a majority of the voters said that it had run out. */
  lapsed: number;
}

/** The lease of each claimed task. */
export function knownLeases({ store, records, workspace }: WorkspaceRecords): KnownLease[] {
  return store
    .sql<KnownLease>(
      `SELECT q.ref, lower(hex(r.id)) AS id, q.rank AS fence, coalesce(l.expires_at, q.at) AS expiresAt, coalesce(l.lapsed, 0) AS lapsed
       FROM queues q CROSS JOIN records r ON r.ref = q.ref LEFT JOIN leases l ON l.ref = q.ref AND l.fence = q.rank
       WHERE q.log = ? AND q.name = ?`,
    )
    .all(records.logOf(workspace), QUEUE.lease);
}

export function leaseOf(store: Store, { record, claim }: Task): Pick<KnownLease, "expiresAt" | "lapsed"> | undefined {
  const query = "SELECT expires_at AS expiresAt, lapsed FROM leases WHERE ref = ? AND fence = ?";
  return claim && (store.sql<KnownLease>(query).get(record.ref, claim.fence) ?? { ...claim, lapsed: 0 });
}

/** An end too far ahead was set by a wrong clock. */
export function isOverdue({ expiresAt }: Pick<KnownLease, "expiresAt">, nowMs: number): boolean {
  return expiresAt <= nowMs || expiresAt > nowMs + LIMITS.taskLeaseMostMs + LIMITS.clockLeadMs;
}

/** It is only a note: losing it costs one more question to the voters. */
export async function noteLeases(store: Store, leases: readonly Omit<KnownLease, "id">[]): Promise<void> {
  if (leases.length === 0) return;
  await store.writeNote(() => {
    for (const { ref, fence, expiresAt, lapsed } of leases)
      store.sql("INSERT OR REPLACE INTO leases VALUES (?, ?, ?, ?)").run(ref, fence, Math.round(expiresAt), lapsed);
    store
      .sql("DELETE FROM leases WHERE NOT EXISTS (SELECT 1 FROM queues q WHERE q.ref = leases.ref AND q.name = ?)")
      .run(QUEUE.lease);
  });
}

/** A task that a voter calls finished or held anew has a frame on its way, so it is asked after again soon. */
export function heardOf(known: Omit<KnownLease, "id">, { lease }: Taken, nowMs: number): Omit<KnownLease, "id"> {
  return { ...known, lapsed: 0, expiresAt: nowMs + (lease?.fence === known.fence ? lease.leftMs : LIMITS.waitPollMs) };
}

/** Asks the voters after the leases that may have run out. If they cannot say, those tasks stay claimed. */
export async function refreshLeases(
  parts: LeaseParts,
  workspace: Workspace,
  { local = false, again = false }: { local?: boolean | undefined; again?: boolean } = {},
): Promise<void> {
  const { clock, store } = parts;
  const due = knownLeases(recordsIn(parts, workspace)).filter((lease) =>
    lease.lapsed ? again : isOverdue(lease, clock.now()),
  );
  while (due.length > 0) {
    const page = due.splice(0, LIMITS.ballotTasks);
    const ballot = { ask: "look", workspace, tasks: page.map(({ id }) => id) } as const;
    const { outcome, answers } = await (await parts.voting()).ask(ballot, { local });
    if (outcome !== "agreed") return;
    const nowMs = clock.now();
    const taken = new Map(answers.flatMap((answer) => answer.taken ?? []).map((one) => [one.task, one]));
    const news = page.flatMap((lease) => {
      const report = taken.get(lease.id);
      return report ? heardOf(lease, report, nowMs) : lease.lapsed ? [] : { ...lease, expiresAt: nowMs, lapsed: 1 };
    });
    await noteLeases(store, news);
  }
}
