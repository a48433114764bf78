import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { operation } from "../../call/operation.js";
import { confirmedShape, updatedSchema } from "../../call/shapes.js";
import { writeSteps } from "../../call/write.js";
import { prepareWriteBack, type WriteBackParts, writeBackFields, writtenBackShape } from "./write-back.js";

export const writeBack = operation({
  summary: "End a piece of work: update documents, record decisions and remember results, all or nothing",
  access: "write",
  input: z.strictObject({ ...writeBackFields, ...fields.textWrite }),
  output: () => z.object({ ...writtenBackShape(), ...confirmedShape(), updated: updatedSchema() }),
  run: (call: Call<WriteBackParts>, input) => writeSteps(call, prepareWriteBack(call, call.author(input), input)),
});
