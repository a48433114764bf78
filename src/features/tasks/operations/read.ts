import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { type ReadParts, reading } from "../../guard/reading.js";
import { readShape } from "../../guard/shapes.js";
import { QUEUE } from "../kinds.js";
import { type LeaseParts, refreshLeases } from "../leases.js";
import { type QueuePlace, tasksIn } from "../queue.js";
import { type ReportParts, STATES, type TaskReport, TaskReporter, taskSchema } from "../report.js";
import { requireTask } from "../task.js";

type Parts = ReadParts & LeaseParts & ReportParts;

function askAfterLeases(call: Call<Parts>): () => Promise<void> {
  return () => refreshLeases(call.parts, call.workspace(), { local: call.caller.local, again: true });
}

export const taskGet = operation({
  summary: "Show one task, with its holder or its result",
  access: "read",
  input: z.strictObject({ id: fields.id, ...fields.readFields }),
  output: () => z.object({ ...taskSchema().shape, ...readShape() }),
  run(call: Call<Parts>, input) {
    const workspace = call.workspace();
    return reading(call, [workspace], { ...input, prepare: askAfterLeases(call) }, () => {
      const reporter = new TaskReporter(call.parts, workspace);
      return reporter.report(requireTask(reporter.reader, input.id));
    });
  },
});

type Page = { results: TaskReport[]; next: string | null };

function decodePlace(cursor: string): QueuePlace & { state: number } {
  if (!/^\d(_-?\d{1,16}){3}$/.test(cursor))
    throw new FleetmemError("invalid_input", "That is not a cursor from an earlier page.", "Start without `after`.");
  const [state = 0, rank = 0, at = 0, ref = 0] = cursor.split("_").map(Number);
  return { state, rank, at, ref };
}

export const taskList = operation({
  summary: "List tasks: the claimed, the open, then the closed, each with the most urgent first",
  access: "read",
  input: z.strictObject({
    state: z.enum(STATES).optional(),
    ready: fields.flag.optional().describe("Only those that could be claimed now"),
    mine: fields.flag.optional().describe("Only the unfinished ones that this agent holds, or that are for it"),
    tag: fields.filterFields.tag,
    limit: fields.limit(LIMITS.listResults, LIMITS.listResults),
    after: z.string().max(LIMITS.nameChars).optional().describe("The `next` of the page before"),
    ...fields.readFields,
  }),
  output: () => z.object({ results: z.array(taskSchema()), next: z.string().nullable(), ...readShape() }),
  run(call: Call<Parts>, input) {
    const { state, ready, mine, tag = [], limit } = input;
    const workspace = call.workspace();
    const agent = mine ? call.agent() : call.agentIfAny();
    const start = input.after === undefined ? undefined : decodePlace(input.after);
    // A task whose lease has run out is open, and still stands among the claimed.
    const isSearched = (queue: string): boolean =>
      state
        ? queue === state || (state === "open" && queue === "claimed")
        : !(ready || mine) || queue === "claimed" || queue === "open";
    const isListed = (task: TaskReport): boolean =>
      (state ?? task.state) === task.state &&
      (!ready || (task.ready && (task.for === null || (agent ?? task.for) === task.for))) &&
      (!mine || task.holder?.agent === agent || task.for === agent) &&
      tag.every((one) => task.tags.includes(one));
    return reading(call, [workspace], { ...input, prepare: askAfterLeases(call) }, (): Page => {
      const reporter = new TaskReporter(call.parts, workspace);
      const results: TaskReport[] = [];
      let [next, chars] = ["", 0];
      for (const [index, queue] of STATES.entries()) {
        if (index < (start?.state ?? 0) || !isSearched(queue)) continue;
        const name = mine && queue === "open" ? QUEUE.offered(agent ?? "") : QUEUE.state(queue);
        for (const [task, place] of tasksIn(reporter.reader, name, index === start?.state ? start : undefined)) {
          const report = reporter.report(task);
          if (!isListed(report)) continue;
          if (results.length >= limit || chars > LIMITS.documentPageChars) return { results, next };
          results.push(report);
          chars += (report.detail?.length ?? 0) + (report.result?.length ?? 0);
          next = [index, place.rank, place.at, place.ref].join("_");
        }
      }
      return { results, next: null };
    });
  },
});
