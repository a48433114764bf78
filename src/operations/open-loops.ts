import * as z from "zod";
import { LIMITS } from "../limits.js";
import { KIND } from "../log/header.js";
import { conflictedMemories } from "../preflight/open-loops.js";
import { recordMarkers } from "../preflight/workspace.js";
import { listingOf, type RecordState } from "../records/record.js";
import { conflictedDocuments } from "../state/activity.js";
import { findDocument, leadOf } from "../state/document.js";
import { governanceOf, settingsOf } from "../state/governance.js";
import { shellWord } from "../state/path.js";
import { openProposals, reportProposal } from "../state/proposals.js";
import type { Shelf } from "../state/step.js";
import * as fields from "./fields.js";
import { operation } from "./operation.js";
import { findingsShape } from "./preflight.js";
import { proposalSchema } from "./state-fields.js";
import { shelfOf } from "./state-frame.js";

function conflictSchema() {
  return z.object({
    id: z.string(),
    kind: z.enum(["memory", "document", "settings"]),
    subject: z.string().describe("A memory's subject, a document's path or the workspace"),
    text: z.string().nullable().describe("Of a memory: the version shown"),
    agents: z.array(z.string()),
    command: z.string().nullable().describe("For settings: what settles it"),
  });
}

function reportConflict(shelf: Shelf, record: RecordState): z.infer<ReturnType<typeof conflictSchema>> {
  const { id, kind, shown, conflicts, workspace } = record;
  const agents = [...new Set([shown ?? [], conflicts].flat().map(({ agent }) => agent))];
  if (kind === KIND.settings) {
    const governor = shellWord(governanceOf(shelf).governor ?? "NAME");
    const command = `fleetmem workspace set ${shellWord(workspace)} --governor ${governor} --agent ${governor} --session settle`;
    return { id, kind: "settings", subject: workspace, text: null, agents, command };
  }
  const { subject = "", text = null } = listingOf(record) ?? {};
  const isMemory = kind === KIND.memory;
  return { id, kind: isMemory ? "memory" : "document", subject, text: isMemory ? text : null, agents, command: null };
}

export const openLoops = operation({
  summary: "List every agent's conflicts, proposals and owed replies in a workspace",
  access: "admin",
  input: z.strictObject({ limit: fields.limit(LIMITS.preflightListed, LIMITS.listResults) }),
  output: () =>
    z.object({
      conflicts: z.array(conflictSchema()),
      proposals: z.array(z.intersection(proposalSchema(), z.object({ orphaned: z.boolean() }))),
      markers: findingsShape().markers,
      totals: z.object({ conflicts: z.number(), proposals: z.number(), markers: z.number() }),
    }),
  run(call, { limit }) {
    const { store, records, clock } = call.parts;
    const shelf = shelfOf(call, call.workspace());
    return store.read(() => {
      const log = records.logOf(shelf.workspace) ?? 0;
      const settings = settingsOf(shelf);
      const others = [...(settings?.conflicts.length ? [settings] : []), ...conflictedDocuments(shelf)];
      // Finding conflicts among memories reads every version, so the tally is asked first.
      const hasMore = records.tally(log, clock.now()).conflicts > others.length;
      const conflicts = [...others, ...(hasMore ? conflictedMemories(shelf, log) : [])];
      const proposals = openProposals(shelf);
      const { markers, count } = recordMarkers(shelf, log, limit, clock.now());
      return {
        conflicts: conflicts.slice(0, limit).map((record) => reportConflict(shelf, record)),
        proposals: proposals
          .slice(0, limit)
          .flatMap((record) => reportProposal(shelf, record))
          .map((proposal) => ({ ...proposal, orphaned: !leadOf(findDocument(shelf, proposal.path)) })),
        markers,
        totals: { conflicts: conflicts.length, proposals: proposals.length, markers: count },
      };
    });
  },
});
