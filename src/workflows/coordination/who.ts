import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import type { Infer } from "../../call/shapes.js";
import { isoTime } from "../../clock.js";
import { type ReadParts, reading } from "../../features/guard/reading.js";
import { readShape } from "../../features/guard/shapes.js";
import { QUEUE } from "../../features/tasks/kinds.js";
import { type LeaseParts, refreshLeases } from "../../features/tasks/leases.js";
import { tasksIn } from "../../features/tasks/queue.js";
import { nodeNameOf, type ReportParts, TaskReporter } from "../../features/tasks/report.js";
import { LIMITS } from "../../limits.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import type { Fingerprint, Workspace } from "../../names.js";

type Parts = ReadParts & LeaseParts & ReportParts;

function agentSchema() {
  const text = z.string();
  return z.object({
    agent: text,
    lastSeenAt: text.describe("Its latest write"),
    node: text.describe("Where it made that write"),
    tasks: z.array(z.object({ id: text, title: text, session: text, node: text, expiresAt: text.nullable() })),
  });
}

/** SQLite takes a bare column from the row of the maximum. */
const WRITERS = `SELECT agent, lower(hex(signer)), max(time) FROM (
    SELECT agent, signer, time FROM frames WHERE log = ? ORDER BY position DESC LIMIT ?)
  WHERE agent IS NOT NULL GROUP BY agent`;

function agentsIn(parts: Parts, workspace: Workspace, nowMs: number): Infer<typeof agentSchema>[] {
  const agents = new Map<string, Infer<typeof agentSchema>>();
  const entry = (agent: string, node: Fingerprint, time: number): Infer<typeof agentSchema> => ({
    agent,
    lastSeenAt: isoTime(epochMsOf(time)),
    node: nodeNameOf(parts, node),
    tasks: [],
  });
  const writers = parts.store
    .values<[string, Fingerprint, number]>(WRITERS)
    .all(parts.records.logOf(workspace), LIMITS.activeFrames);
  for (const [agent, node, time] of writers) agents.set(agent, entry(agent, node, time));
  const reporter = new TaskReporter(parts, workspace);
  for (const [task] of tasksIn(reporter.reader, QUEUE.state("claimed"))) {
    const { id, title, holder, expiresAt } = reporter.report(task);
    if (!holder || !task.claim) continue;
    const own = agents.get(holder.agent) ?? entry(holder.agent, task.claim.version.signer, task.claim.version.time);
    own.tasks.push({ id, title, session: holder.session, node: holder.node, expiresAt });
    agents.set(holder.agent, own);
  }
  return [...agents.values()]
    .filter(({ tasks, lastSeenAt }) => tasks.length > 0 || nowMs - Date.parse(lastSeenAt) < LIMITS.activeMs)
    .sort((a, b) => Date.parse(b.lastSeenAt) - Date.parse(a.lastSeenAt));
}

export const who = operation({
  summary: "List the agents that have written in the last day or hold a task, and what each holds",
  access: "read",
  input: z.strictObject(fields.readFields),
  output: () => z.object({ results: z.array(agentSchema()), ...readShape() }),
  run(call: Call<Parts>, input) {
    const { parts, caller } = call;
    const workspace = call.workspace();
    const prepare = (): Promise<void> => refreshLeases(parts, workspace, { local: caller.local, again: true });
    return reading(call, [workspace], { ...input, prepare }, (nowMs) => ({
      results: agentsIn(parts, workspace, nowMs),
    }));
  },
});
