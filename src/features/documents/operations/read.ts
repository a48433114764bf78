import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import { historyEntrySchema, type Infer } from "../../../call/shapes.js";
import { parseTimeOrAgo } from "../../../call/times.js";
import { LIMITS } from "../../../limits.js";
import { agentName } from "../../../names.js";
import { historyOf } from "../../../records/history.js";
import type { WorkspaceRecords } from "../../../records/workspace-records.js";
import { recordsIn } from "../../../records/workspace-records.js";
import { normalized } from "../../../unicode.js";
import { type ReadParts, reading } from "../../guard/reading.js";
import { readShape } from "../../guard/shapes.js";
import { governanceOf } from "../../workspaces/governance.js";
import { findDocument, leadOf, noSuchDocument, requireDocument, unavailable } from "../document.js";
import * as state from "../fields.js";
import { documentPath } from "../path.js";
import { openProposals, proposalSchema, reportProposal } from "../proposals.js";
import { type Document, documentSchema, listDocuments, reportDocument } from "../report.js";

type StateReport = Infer<typeof stateShape>;

function stateReport(reader: WorkspaceRecords, documents: Document[], isShown: (path: string) => boolean): StateReport {
  const proposals = openProposals(reader, isShown).flatMap((record) => reportProposal(reader, record));
  return { documents, proposals, governor: governanceOf(reader).governor };
}

function stateShape() {
  return {
    documents: z.array(documentSchema()),
    proposals: z.array(proposalSchema()).describe("The open proposals for these documents"),
    governor: z.string().nullable(),
  };
}

export const stateList = operation({
  summary: "List the documents of shared state, and the open proposals",
  access: "read",
  input: z.strictObject({
    prefix: z.string().max(LIMITS.pathChars).optional().describe("Only paths that start with this"),
    owner: z.string().optional().describe("Only what this agent owns"),
    since: fields.filterFields.since,
    limit: fields.limit(LIMITS.listResults, LIMITS.listResults),
    after: z.string().max(LIMITS.pathChars).optional().describe("The `next` of the page before"),
    ...fields.readFields,
  }),
  output: () => z.object({ ...stateShape(), next: z.string().nullable(), ...readShape() }),
  run(call: Call<ReadParts>, input) {
    const reader = recordsIn(call.parts, call.workspace());
    const prefix = input.prefix && normalized(input.prefix.replace(/^\.\//, ""), "NFC");
    const owner = input.owner === undefined ? undefined : agentName(input.owner);
    return reading(call, [reader.workspace], input, (nowMs) => {
      const since = input.since === undefined ? undefined : parseTimeOrAgo(input.since, nowMs, "start");
      const { documents, next } = listDocuments(reader, { ...input, prefix, owner, since });
      const paths = new Set(documents.map(({ path }) => path));
      // A proposal outlives its document, and must be seen to be declined.
      const isWhole = [prefix, owner, since, input.after].every((filter) => filter === undefined);
      const isShown = (path: string): boolean => paths.has(path) || (isWhole && !leadOf(findDocument(reader, path)));
      return { ...stateReport(reader, documents, isShown), next };
    });
  },
});

export const stateRead = operation({
  summary: "Read documents of shared state, after catching up with the fleet",
  access: "read",
  input: z.strictObject({
    paths: fields.listOf(state.path, LIMITS.pathsRead).refine((paths) => paths.length > 0, { error: "is empty" }),
    ...fields.readFields,
    fresh: fields.flag.optional().describe("Default: true. False reads this node's copy as it is"),
  }),
  output: () => z.object({ ...stateShape(), ...readShape() }),
  run(call: Call<ReadParts>, input) {
    const reader = recordsIn(call.parts, call.workspace());
    const paths = new Set(input.paths.map(documentPath));
    return reading(call, [reader.workspace], { ...input, fresh: input.fresh ?? !call.caller.local }, () => {
      const documents = [...paths].map((path) => {
        const document = reportDocument(reader, requireDocument(reader, path));
        if (!document) throw unavailable(path);
        return document;
      });
      return stateReport(reader, documents, (path) => paths.has(path));
    });
  },
});

export const stateHistory = operation({
  summary: "List every version of a document, oldest first",
  access: "read",
  input: z.strictObject({ path: state.path, ...fields.readFields }),
  output: () =>
    z.object({
      id: z.string(),
      path: z.string(),
      deleted: z.boolean(),
      versions: z.array(z.intersection(historyEntrySchema(), z.object({ owner: z.string().nullable() }))),
      ...readShape(),
    }),
  run(call: Call<ReadParts>, input) {
    const { records, membership } = call.parts;
    const reader = recordsIn(call.parts, call.workspace());
    const path = documentPath(input.path);
    return reading(call, [reader.workspace], input, () => {
      const record = findDocument(reader, path);
      if (!record) throw noSuchDocument(reader, path);
      const owners = new Map<string, string>(records.history(record).map(({ id, owner }) => [id, owner]));
      const versions = historyOf(records, membership.roster(), record).map((entry) => ({
        ...entry,
        owner: owners.get(entry.version) || null,
      }));
      return { id: String(record.id), path, deleted: !leadOf(record), versions };
    });
  },
});
