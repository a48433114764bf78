import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import type { Infer } from "../../../call/shapes.js";
import { isoTime } from "../../../clock.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { shortId, type Workspace } from "../../../names.js";
import { definitionOf } from "../../../records/kinds.js";
import { listingOf } from "../../../records/record.js";
import { SETTINGS } from "../../workspaces/kinds.js";
import { changeSchema } from "../difference.js";
import { closeObligation, findObligations, OBLIGATION_STATES, type Obligation } from "../obligations.js";
import type { Rechecks } from "../rechecks.js";
import { receiptsSchema } from "../shapes.js";

type Parts = Uses<"clock" | "records" | "replication" | "store"> & { rechecks: Rechecks };

function reportShape() {
  const change = changeSchema().extend({
    kind: z.string().nullable(),
    name: z.string().nullable().describe("Its path, label or subject now; null once it is gone"),
  });
  return {
    id: z.string(),
    state: z.enum(OBLIGATION_STATES),
    purpose: z.string(),
    changes: z.array(change),
    agent: z.string().nullable(),
    workspace: z.string(),
    operation: z.string().nullable(),
    at: z.string(),
    reads: z.number().describe("How many reads it stands for"),
    closedAt: z.string().nullable(),
    note: z.string().nullable(),
    receipts: receiptsSchema().optional(),
  };
}

export type ObligationReport = Infer<typeof reportShape>;

/** Names are looked up for each report, never stored, so that a purge leaves none behind. */
export function reportObligation(
  { parts }: Call<Uses<"records">>,
  obligation: Obligation,
  named = Infinity,
): ObligationReport {
  const { id, state, agent, workspace, reads, closedAt, note } = obligation;
  const { purpose, at } = obligation.receipts.obligation;
  const changes = obligation.changes.map((change, index) => {
    const record = index < named ? parts.records.findByPrefix(change.workspace as Workspace, change.id) : undefined;
    const kind = record && record.kind !== SETTINGS ? definitionOf(record.kind).name : null;
    return { ...change, kind, name: (record && listingOf(record)?.subject) || null };
  });
  const closing = { closedAt: closedAt === null ? null : isoTime(closedAt), note };
  const operation = obligation.request?.operation ?? null;
  return { id, state, purpose, changes, agent, workspace, operation, at, reads, ...closing };
}

export function isVisible(call: Call, { receipts }: Obligation): boolean {
  return receipts.obligation.logs.every(({ workspace }) => call.maySee(workspace));
}

export const obligations = operation({
  summary: "List the reads that were answered from a stale copy, and what has changed under them",
  access: "read",
  input: z.strictObject({
    state: z.enum(OBLIGATION_STATES).optional(),
    limit: fields.limit(100, LIMITS.listResults),
    receipts: fields.flag.optional().describe("Include the signed receipts"),
  }),
  output: () => z.object({ results: z.array(z.object(reportShape())), total: z.number() }),
  async run(call: Call<Parts>, { state, limit, receipts }) {
    const { parts, caller } = call;
    // Whoever owns the home sees every agent's, by naming none.
    const filter = { agent: caller.scope ? call.agent() : call.agentIfAny(), workspace: call.workspaceIfAny(), state };
    if (!caller.local) await parts.replication.beforeRead();
    await parts.rechecks.runDue();
    return parts.store.read(() => {
      const found = findObligations(parts.store, filter).filter((obligation) => isVisible(call, obligation));
      const results = found.slice(0, limit).map((obligation) => ({
        ...reportObligation(call, obligation),
        ...(receipts ? { receipts: obligation.receipts } : {}),
      }));
      return { results, total: found.length };
    });
  },
});

function requireObligation(call: Call<Uses<"store">>, id: string): Obligation {
  const [found, other] = findObligations(call.parts.store, { idPrefix: id.toLowerCase() }).filter((obligation) =>
    isVisible(call, obligation),
  );
  if (!found) {
    throw new FleetmemError("not_found", `This node has no obligation with the id "${id}".`, {
      text: "`fleetmem obligations` lists them.",
      tool: "Call preflight to list the open ones.",
    });
  }
  if (other || id.length < LIMITS.idPrefixChars) {
    const cause = other ? "fits several obligations" : "is too short";
    throw new FleetmemError("invalid_input", `The id "${id}" ${cause}.`, "Give more of the id.");
  }
  return found;
}

export const reconcile = operation({
  summary: "Close an obligation, saying what was done about the difference",
  // It changes no record, and a caller that can only read incurs obligations too.
  access: "read",
  input: z.strictObject({
    id: fields.id.describe("The obligation's id, or a unique start of it"),
    note: fields.prose(LIMITS.noteBytes).describe("What you checked or redid in view of the changes"),
  }),
  output: () => z.object({ ...reportShape(), results: z.array(z.object(reportShape())) }),
  async run(call: Call<Parts>, { id, note }) {
    const { store, clock, rechecks } = call.parts;
    const agent = call.caller.scope ? call.agent() : call.agentIfAny();
    await rechecks.runDue();
    return store.writeAsync(() => {
      const obligation = requireObligation(call, id);
      if (agent !== undefined && obligation.agent !== null && obligation.agent !== agent) {
        throw new FleetmemError(
          "not_owner",
          `The obligation ${shortId(obligation.id)} is ${obligation.agent}'s: only that agent knows what it did with the read.`,
          { text: `Run it with --agent ${obligation.agent}.`, tool: `Leave it to ${obligation.agent}.` },
        );
      }
      closeObligation(store, obligation.id, clock.now(), note);
      const report = reportObligation(call, requireObligation(call, obligation.id));
      return { ...report, results: [report] };
    });
  },
});
