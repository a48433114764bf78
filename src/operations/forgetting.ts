import * as z from "zod";
import { forget as forgetMemory, restore as restoreMemory } from "../memory/forget.js";
import * as fields from "./fields.js";
import { written } from "./memories.js";
import { operation } from "./operation.js";
import { writtenShape } from "./shapes.js";

export const forget = operation({
  summary: "Forget a memory on every node",
  access: "write",
  keepsToSubject: true,
  input: z.strictObject({ id: fields.id, ...fields.writeFields }),
  output: () => z.object(writtenShape()),
  async run(call, input) {
    return written(
      call,
      await forgetMemory(call.parts, call.author(input), input.id, { key: input.key, scope: call.about }),
    );
  },
});

export const restore = operation({
  summary: "Make a new memory from a forgotten one, within the retention window",
  access: "write",
  keepsToSubject: true,
  input: z.strictObject({ id: fields.id, ...fields.writeFields }),
  output: () => z.object(writtenShape()),
  async run(call, input) {
    return written(
      call,
      await restoreMemory(call.parts, call.author(input), input.id, { key: input.key, scope: call.about }),
    );
  },
});
