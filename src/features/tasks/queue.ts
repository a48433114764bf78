import type { Agent, RecordId } from "../../names.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { Dependencies } from "./dependencies.js";
import { QUEUE, TASK } from "./kinds.js";
import { knownLeases } from "./leases.js";
import { loadTask, type Task } from "./task.js";

/** What a claimant will take. */
export interface Wanted {
  agent: Agent;
  tags: readonly string[];
}

export interface Queued {
  ref: number;
  id: RecordId;
  rank: number;
  at: number;
}

const AFTER = QUEUE.after("");
const COLUMNS =
  "SELECT q.ref, lower(hex(r.id)) AS id, q.rank, q.at FROM queues q CROSS JOIN records r ON r.ref = q.ref";
const READY = `${COLUMNS} WHERE q.log = @log AND q.name = @name
  AND NOT EXISTS (
    SELECT 1 FROM queues a WHERE a.ref = q.ref AND a.name GLOB '${AFTER}*' AND NOT EXISTS (
      SELECT 1 FROM records d CROSS JOIN queues s ON s.ref = d.ref AND s.name = '${QUEUE.state("done")}'
      WHERE d.log = q.log AND d.id = unhex(substr(a.name, ${AFTER.length + 1})) AND d.kind = ${TASK}))
  AND NOT EXISTS (
    SELECT 1 FROM json_each(@tags) w WHERE NOT EXISTS (SELECT 1 FROM tags t WHERE t.log = q.log AND t.tag = w.value AND t.ref = q.ref))
  ORDER BY q.rank, q.at LIMIT @limit`;
const PAGE = `${COLUMNS} WHERE q.log = ? AND q.name = ? AND (q.rank, q.at, q.ref) > (?, ?, ?) ORDER BY q.rank, q.at, q.ref LIMIT 64`;

export function isWanted({ task }: Task, { agent, tags }: Wanted): boolean {
  return (task.for ?? agent) === agent && tags.every((tag) => task.tags?.includes(tag));
}

/** The tasks that the claimant could take now, the most urgent first. It never looks at a closed one. */
export function readyTasks(reader: WorkspaceRecords, wanted: Wanted, limit: number): Queued[] {
  const { store, records, workspace } = reader;
  const terms = { log: records.logOf(workspace) ?? 0, tags: JSON.stringify(wanted.tags), limit };
  const open = ["", wanted.agent].flatMap((agent) =>
    store.sql<Queued>(READY).all({ ...terms, name: QUEUE.offered(agent) }),
  );
  const lapsed = knownLeases(reader).flatMap(({ ref, id, lapsed }) => {
    const found = lapsed ? loadTask(reader, ref) : undefined;
    return found && isWanted(found, wanted)
      ? { ref, id, rank: 0 - (found.task.priority ?? 0), at: found.task.version.time }
      : [];
  });
  return [...open, ...lapsed].sort((a, b) => a.rank - b.rank || a.at - b.at).slice(0, limit);
}

export type QueuePlace = Omit<Queued, "id">;

/** A queue's tasks in order, each with its place. */
export function* tasksIn(reader: WorkspaceRecords, name: string, after?: QueuePlace): Generator<[Task, QueuePlace]> {
  const log = reader.records.logOf(reader.workspace);
  for (let last = after ?? { rank: -Number.MAX_SAFE_INTEGER, at: 0, ref: 0 }; ; ) {
    const page = reader.store.sql<Queued>(PAGE).all(log, name, last.rank, last.at, last.ref);
    if (page.length === 0) return;
    for (last of page) {
      const task = loadTask(reader, last.ref);
      if (task) yield [task, last];
    }
  }
}

/** Whether a task may yet be offered to the claimant: it waits for others, or its holder may let it go. */
export function mayBeOffered(reader: WorkspaceRecords, wanted: Wanted): boolean {
  const dependencies = new Dependencies(reader);
  for (const name of [QUEUE.state("claimed"), QUEUE.offered(""), QUEUE.offered(wanted.agent)]) {
    for (const [task] of tasksIn(reader, name))
      if (isWanted(task, wanted) && !dependencies.obstacleOf(task)) return true;
  }
  return false;
}

export function countIn({ store, records, workspace }: WorkspaceRecords, name: string): number {
  const query = "SELECT count(*) FROM queues WHERE log = ? AND name = ?";
  return store.values<[number]>(query).get(records.logOf(workspace), name)?.[0] ?? 0;
}
