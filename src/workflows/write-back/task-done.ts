import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { unwrapped } from "../../call/input.js";
import { operation } from "../../call/operation.js";
import { confirmedShape } from "../../call/shapes.js";
import { type CommittedSteps, commitStepsNow } from "../../call/write.js";
import { result } from "../../features/tasks/fields.js";
import { Holding, type HoldParts } from "../../features/tasks/holding.js";
import { prepareWriteBack, type WriteBackParts, writeBackFields, writtenBackShape } from "./write-back.js";

const given = fields.entry(writeBackFields);

export const taskDone = operation({
  summary: "Finish a task that this session holds, with its result and its write-back, all or nothing",
  access: "write",
  input: z.strictObject({
    id: fields.id,
    result,
    writeBack: fields
      .loose<z.input<typeof given>, typeof given>(unwrapped, given)
      .optional()
      .describe("Documents, decisions and memories to store with it"),
    ...fields.textWrite,
  }),
  output: () =>
    z.object({
      id: z.string(),
      ...confirmedShape(),
      writeBack: z.object(writtenBackShape()).optional().describe("Absent for a repeat"),
    }),
  async run(call: Call<HoldParts & WriteBackParts>, input) {
    const { parts, caller } = call;
    const { allowSecret } = input;
    const holding = new Holding(call, call.author(input));
    call.refuseSecrets(input.result, allowSecret);
    const write = input.writeBack && prepareWriteBack(call, holding.author, { ...input.writeBack, allowSecret });
    if (!caller.local) await parts.replication.beforeRead();
    let committed: CommittedSteps | undefined;
    const finished = await holding.finish(await holding.find(input.id), { state: "done", result: input.result }, () => {
      committed = write && commitStepsNow(parts, holding.author, undefined, write.plan);
      return committed?.version;
    });
    return {
      ...finished,
      ...parts.store.read(() => write && committed && { writeBack: write.saved(holding.reader, committed) }),
    };
  },
});
