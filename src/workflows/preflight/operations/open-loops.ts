import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import type { Infer } from "../../../call/shapes.js";
import { findDocument, leadOf } from "../../../features/documents/document.js";
import { openProposals, proposalSchema, reportProposal } from "../../../features/documents/proposals.js";
import { conflictedDocuments } from "../../../features/documents/queries.js";
import { MEMORY } from "../../../features/memory/kinds.js";
import { settingsOf, settlingCommands } from "../../../features/workspaces/governance.js";
import { SETTINGS } from "../../../features/workspaces/kinds.js";
import { LIMITS } from "../../../limits.js";
import type { RecordState } from "../../../records/model.js";
import { listingOf } from "../../../records/record.js";
import type { WorkspaceRecords } from "../../../records/workspace-records.js";
import { recordsIn } from "../../../records/workspace-records.js";
import { conflictedMemories } from "../open-loops.js";
import { findingsShape } from "../report.js";
import { recordMarkers } from "../workspace.js";

type Parts = Uses<"clock" | "records" | "store">;

function conflictSchema() {
  return z.object({
    id: z.string(),
    kind: z.enum(["memory", "document", "settings"]),
    subject: z.string().describe("A memory's subject, a document's path or the workspace"),
    text: z.string().nullable().describe("Of a memory: the version shown"),
    agents: z.array(z.string()),
    command: z.string().nullable().describe("For settings: what keeps the side shown"),
    choices: z
      .array(z.object({ agent: z.string(), command: z.string() }))
      .optional()
      .describe("The same for each side"),
  });
}

function reportConflict(reader: WorkspaceRecords, record: RecordState): Infer<typeof conflictSchema> {
  const { id, kind, shown, conflicts, workspace } = record;
  const agents = [...new Set([shown ?? [], conflicts].flat().map(({ agent }) => agent))];
  if (kind === SETTINGS) {
    const choices = settlingCommands(reader);
    return {
      id,
      kind: "settings",
      subject: workspace,
      text: null,
      agents,
      command: choices[0]?.command ?? null,
      choices,
    };
  }
  const { subject = "", text = null } = listingOf(record) ?? {};
  const isMemory = kind === MEMORY;
  return { id, kind: isMemory ? "memory" : "document", subject, text: isMemory ? text : null, agents, command: null };
}

export const openLoops = operation({
  summary: "List every agent's conflicts, proposals and owed replies in a workspace",
  access: "admin",
  input: z.strictObject({
    limit: fields.limit(LIMITS.preflightListed, LIMITS.listResults),
    totalsOnly: fields.flag.optional(),
  }),
  output: () =>
    z.object({
      conflicts: z.array(conflictSchema()),
      proposals: z.array(z.intersection(proposalSchema(), z.object({ orphaned: z.boolean() }))),
      markers: findingsShape().markers,
      totals: z.object({ conflicts: z.number(), proposals: z.number(), markers: z.number() }),
    }),
  run(call: Call<Parts>, { limit, totalsOnly }) {
    const { store, records, clock } = call.parts;
    const reader = recordsIn(call.parts, call.workspace());
    return store.read(() => {
      const log = records.logOf(reader.workspace) ?? 0;
      const { conflicts: tally } = records.tally(log, clock.now());
      const proposals = openProposals(reader);
      const { markers, count } = recordMarkers(reader, log, totalsOnly ? 1 : limit, clock.now());
      const totals = { conflicts: tally, proposals: proposals.length, markers: count };
      if (totalsOnly) return { conflicts: [], proposals: [], markers: [], totals };
      const settings = settingsOf(reader);
      const others = [...(settings?.conflicts.length ? [settings] : []), ...conflictedDocuments(reader)];
      // Finding conflicts among memories reads every version, so the tally is asked first.
      const conflicts = [...others, ...(tally > others.length ? conflictedMemories(reader, log) : [])];
      return {
        conflicts: conflicts.slice(0, limit).map((record) => reportConflict(reader, record)),
        proposals: proposals
          .slice(0, limit)
          .flatMap((record) => reportProposal(reader, record))
          .map((proposal) => ({ ...proposal, orphaned: !leadOf(findDocument(reader, proposal.path)) })),
        markers,
        totals: { ...totals, conflicts: conflicts.length },
      };
    });
  },
});
