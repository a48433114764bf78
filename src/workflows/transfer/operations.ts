import * as z from "zod";
import type { Call } from "../../call/call.js";
import * as fields from "../../call/fields.js";
import { filtersOf } from "../../call/filters.js";
import { operation } from "../../call/operation.js";
import { type ReadParts, reading } from "../../features/guard/reading.js";
import { readShape } from "../../features/guard/shapes.js";
import { LIMITS } from "../../limits.js";
import { exportPage } from "./export-page.js";
import { batchResultSchema, type ImportParts, importBatch } from "./import-batch.js";
import { machine } from "./sources/files.js";
import { originSchema } from "./sources/following.js";

const importRecords = operation({
  summary: "Import one batch of records, each as in a line of a JSON Lines file",
  access: "write",
  keepsToSubject: true,
  input: z.strictObject({
    records: z.array(z.unknown()).max(LIMITS.frameChanges).describe("Memories, or whatever `export` returns"),
    dryRun: fields.flag.optional().describe("Report what would happen, and write nothing"),
    allowSecret: fields.allowSecret,
    session: fields.writeFields.session,
    subject: z.string().optional().describe("For memories that name none"),
    origins: z
      .array(originSchema)
      .max(LIMITS.frameChanges)
      .optional()
      .describe("By record, for an import that follows files"),
    sync: fields.flag.optional().describe("With `origins`: bring unrevised memories in line with their records"),
    machine,
  }),
  output: batchResultSchema,
  run: (call: Call<ImportParts>, input) => importBatch(call, input),
});

const exportRecords = operation({
  summary: "Read one page of a workspace's records, in the form that `import` takes back",
  access: "read",
  keepsToSubject: true,
  input: z.strictObject({
    after: z.string().max(LIMITS.queryChars).optional().describe("The `next` of the last page"),
    limit: fields.limit(LIMITS.exportPageRecords, LIMITS.exportPageRecords),
    ...fields.filterFields,
    ...fields.readFields,
  }),
  output: () =>
    z.object({ records: z.array(z.record(z.string(), z.unknown())), next: z.string().nullable(), ...readShape() }),
  run(call: Call<ReadParts>, input) {
    const workspace = call.workspace();
    return reading(call, [workspace], input, (nowMs) => {
      const query = { workspace, filters: filtersOf(call, input, nowMs), limit: input.limit, after: input.after };
      return exportPage(call.parts, query, nowMs);
    });
  },
});

export { exportRecords as export, importRecords as import };
