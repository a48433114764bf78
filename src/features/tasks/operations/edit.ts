import * as z from "zod";
import { unknownAgents } from "../../../call/agents.js";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { noticeOf } from "../../../call/freshness.js";
import { operation } from "../../../call/operation.js";
import { confirmedShape } from "../../../call/shapes.js";
import { type WriteParts, writeAnew, writeSteps } from "../../../call/write.js";
import { derivedRecordId, randomRecordId } from "../../../log/ids.js";
import { agentName } from "../../../names.js";
import { recordsIn } from "../../../records/workspace-records.js";
import { Dependencies, refuseCircle } from "../dependencies.js";
import { result, taskFields } from "../fields.js";
import { TASK } from "../kinds.js";
import { findTask, putStep, requireTask, taskClosed } from "../task.js";

const savedSchema = () => z.object({ id: z.string(), ...confirmedShape() });

export const taskAdd = operation({
  summary: "Add a task, for one agent to claim. It works offline",
  access: "write",
  input: z.strictObject({ ...taskFields, ...fields.textWrite }),
  output: savedSchema,
  async run(call: Call<WriteParts>, input) {
    const author = call.author(input);
    const { key, title, detail, priority, tags, after: typed = [] } = input;
    const asked = { title, detail, priority, tags, for: input.for === undefined ? undefined : agentName(input.for) };
    call.refuseSecrets([title, detail, tags], input.allowSecret);
    const saved = await writeAnew(call, {
      author,
      key,
      request: ["taskAdd", asked, typed],
      recognises: ([change]) => change?.kind === TASK,
      plan(writing) {
        const id =
          key === undefined
            ? randomRecordId(writing.random)
            : derivedRecordId(TASK, author.workspace, author.agent, "", key);
        refuseCircle(writing, id, typed);
        const after = [...new Set(typed.map((other) => requireTask(writing, other, "dependency").id))];
        refuseCircle(writing, id, after);
        return [putStep(id, { task: { ...asked, at: writing.nowMs, ...(after.length > 0 && { after }) } })];
      },
      saved: (_, { changes }) => ({ id: String(changes[0]?.record) }),
    });
    const others = asked.for && asked.for !== author.agent ? [asked.for] : [];
    const reader = recordsIn(call.parts, author.workspace);
    const added = typed.length > 0 ? findTask(reader, saved.id) : undefined;
    const obstacle = added && new Dependencies(reader).obstacleOf(added);
    return { ...saved, ...noticeOf(unknownAgents(reader, others).notice, obstacle ?? undefined) };
  },
});

export const taskCancel = operation({
  summary: "Close a task that is no longer wanted. Its holder learns of it at the next renewal",
  access: "write",
  input: z.strictObject({ id: fields.id, reason: result, ...fields.textWrite }),
  output: savedSchema,
  async run(call: Call<WriteParts>, input) {
    const author = call.author(input);
    call.refuseSecrets(input.reason, input.allowSecret);
    if (!call.caller.local) await call.parts.replication.beforeRead();
    return writeSteps(call, {
      author,
      key: input.key,
      request: ["taskCancel", input.id, input.reason],
      recognises: ([change]) => change?.kind === TASK,
      plan(writing) {
        const { id, closes } = requireTask(writing, input.id);
        const [close] = closes;
        if (close && close.state !== "cancelled") throw taskClosed(id, close);
        return [close?.version ?? putStep(id, { close: { state: "cancelled", result: input.reason } })];
      },
      saved: (_, { changes }) => ({ id: String(changes[0]?.record) }),
    });
  },
});
