import * as z from "zod";
import { LIMITS } from "../limits.js";
import { historyOf } from "../memory/history.js";
import { agentName } from "../names.js";
import { findDocument, leadOf, noSuchDocument, requireDocument, unavailable } from "../state/document.js";
import { governanceOf } from "../state/governance.js";
import { documentPath } from "../state/path.js";
import { openProposals, type Proposal, reportProposal } from "../state/proposals.js";
import { type Document, listDocuments, reportDocument } from "../state/report.js";
import type { Shelf } from "../state/step.js";
import { normalized } from "../unicode.js";
import * as fields from "./fields.js";
import { historyEntrySchema } from "./memories.js";
import { operation } from "./operation.js";
import { reading } from "./reading.js";
import { readShape } from "./shapes.js";
import * as state from "./state-fields.js";
import { shelfOf } from "./state-frame.js";
import { parseMoment } from "./times.js";

interface StateReport {
  documents: Document[];
  proposals: Proposal[];
  governor: string | null;
}

function stateReport(shelf: Shelf, documents: Document[], isShown: (path: string) => boolean): StateReport {
  const proposals = openProposals(shelf, isShown).flatMap((record) => reportProposal(shelf, record));
  return { documents, proposals, governor: governanceOf(shelf).governor };
}

function stateShape(): { [Field in keyof StateReport]: z.ZodType<StateReport[Field]> } {
  return {
    documents: z.array(state.documentSchema()),
    proposals: z.array(state.proposalSchema()).describe("The open proposals for these documents"),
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
  run(call, input) {
    const shelf = shelfOf(call, call.workspace());
    const prefix = input.prefix && normalized(input.prefix.replace(/^\.\//, ""), "NFC");
    const owner = input.owner === undefined ? undefined : agentName(input.owner);
    return reading(call, [shelf.workspace], input, (nowMs) => {
      const since = input.since === undefined ? undefined : parseMoment(input.since, nowMs, "start");
      const { documents, next } = listDocuments(shelf, { ...input, prefix, owner, since });
      const paths = new Set(documents.map(({ path }) => path));
      // A proposal outlives its document, and must be seen to be declined.
      const isWhole = [prefix, owner, since, input.after].every((filter) => filter === undefined);
      const isShown = (path: string): boolean => paths.has(path) || (isWhole && !leadOf(findDocument(shelf, path)));
      return { ...stateReport(shelf, documents, isShown), next };
    });
  },
});

export const stateRead = operation({
  summary: "Read documents of shared state, after catching up with the fleet",
  access: "read",
  input: z.strictObject({
    paths: state.listOf(state.path, LIMITS.pathsRead).refine((paths) => paths.length > 0, { error: "is empty" }),
    ...fields.readFields,
    fresh: fields.flag.optional().describe("Default: true. False reads this node's copy as it is"),
  }),
  output: () => z.object({ ...stateShape(), ...readShape() }),
  run(call, input) {
    const shelf = shelfOf(call, call.workspace());
    const paths = new Set(input.paths.map(documentPath));
    return reading(call, [shelf.workspace], { ...input, fresh: input.fresh ?? !call.caller.local }, () => {
      const documents = [...paths].map((path) => {
        const document = reportDocument(shelf, requireDocument(shelf, path));
        if (!document) throw unavailable(path);
        return document;
      });
      return stateReport(shelf, documents, (path) => paths.has(path));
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
  run(call, input) {
    const { records, membership } = call.parts;
    const shelf = shelfOf(call, call.workspace());
    const path = documentPath(input.path);
    return reading(call, [shelf.workspace], input, () => {
      const record = findDocument(shelf, path);
      if (!record) throw noSuchDocument(shelf, path);
      const owners = new Map<string, string>(records.history(record).map(({ id, owner }) => [id, owner]));
      const versions = historyOf(records, membership.roster(), record).map((entry) => ({
        ...entry,
        owner: owners.get(entry.version) || null,
      }));
      return { id: String(record.id), path, deleted: !leadOf(record), versions };
    });
  },
});
