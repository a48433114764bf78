import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import { confirmedShape, type Infer, writeNotice } from "../../../call/shapes.js";
import { isoTime } from "../../../clock.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import type { Idempotency } from "../../../records/writer.js";
import { Claimant, type Claimed } from "../claiming.js";
import { lease } from "../fields.js";
import { Holding, type HoldParts } from "../holding.js";
import { TASK } from "../kinds.js";
import { mayBeOffered } from "../queue.js";
import { TaskReporter, taskSchema } from "../report.js";

/** The calls of a holder are safe to repeat as they are. They take a key, as every write does, and need none. */
const held = { id: fields.id, ...fields.writeFields };

/** The lease that an earlier call with this key got. */
async function claimedWith(
  holding: Holding,
  { leaseMs, idempotency }: { leaseMs: number | undefined; idempotency: Idempotency | undefined },
): Promise<Claimed | undefined> {
  const id = idempotency && holding.call.parts.writer.answered(holding.author, idempotency)?.changes[0]?.record;
  return id && { id, ...(await holding.renew(holding.read(id), leaseMs)) };
}

const THIS_NODE = "This claim holds on this node alone. Another machine of the vault may take the task too.";

/** A vault has no voters, so a claim there promises less, and its caller must know that. */
function requireFitting({ call, author: { workspace } }: Holding, thisNode: boolean): void {
  if (call.parts.membership.isInVault(workspace) === thisNode) return;
  if (thisNode) {
    const hint = { text: "Drop --this-node.", tool: "Claim it without thisNode." };
    throw new FleetmemError(
      "invalid_input",
      `Only a claim in a vault can hold on one node, and "${workspace}" is in none.`,
      hint,
    );
  }
  throw new FleetmemError(
    "invalid_input",
    `"${workspace}" syncs through a vault, which has no voters to agree on a claim.`,
    {
      text: "Add --this-node for a claim that holds on this machine alone.",
      tool: "Pass thisNode: true for a claim that holds on this machine alone.",
    },
  );
}

function claimSchema() {
  return z.object({
    task: taskSchema().nullable().describe("Null if none is ready"),
    fence: z.number().nullable().describe("Higher than that of every earlier claim of the task"),
    expiresAt: z.string().nullable(),
    more: z.boolean().optional().describe("With no task: whether one that is there may yet become ready"),
    notice: writeNotice(),
  });
}

export const taskClaim = operation({
  summary: "Take a task, so that no other agent works on it. It needs a majority of the voters",
  access: "write",
  input: z.strictObject({
    id: fields.id.optional().describe("Default: the most urgent task that is ready"),
    lease,
    tag: fields.filterFields.tag,
    thisNode: fields.flag.optional().describe("For a workspace in a vault: the claim holds on this node alone"),
    ...fields.writeFields,
  }),
  output: claimSchema,
  async run(call: Call<HoldParts>, input): Promise<Infer<typeof claimSchema>> {
    const { parts, caller } = call;
    const holding = new Holding(call, call.author(input));
    const { agent, workspace } = holding.author;
    const { key, id: typed, tag: tags = [] } = input;
    const recognises: Idempotency["recognises"] = ([change]) => change?.kind === TASK;
    const idempotency = key === undefined ? undefined : { key, request: ["taskClaim", typed, tags], recognises };
    const { thisNode = false } = input;
    const terms = { leaseMs: input.lease, idempotency, thisNode };
    requireFitting(holding, thisNode);
    holding.authorise();
    if (!caller.local) await parts.replication.beforeRead();
    const claimant = new Claimant(holding, await parts.voting(), terms);
    const claimed =
      (await claimedWith(holding, terms)) ??
      (await (typed === undefined
        ? claimant.claimAny({ agent, tags })
        : claimant.claim((await holding.find(typed)).id)));
    return parts.store.read(() => {
      if (!claimed)
        return { task: null, fence: null, expiresAt: null, more: mayBeOffered(holding.reader, { agent, tags }) };
      const task = new TaskReporter(parts, workspace).report(holding.read(claimed.id));
      return {
        task,
        fence: thisNode ? 0 : claimed.fence,
        expiresAt: isoTime(claimed.expiresAt),
        ...(thisNode && { notice: THIS_NODE }),
      };
    });
  },
});

export const taskRenew = operation({
  summary: "Extend the lease on a task that this session holds",
  access: "write",
  input: z.strictObject({ ...held, lease: lease.describe("Default: as long as the claim's") }),
  output: () => z.object({ id: z.string(), fence: z.number(), expiresAt: z.string(), notice: writeNotice() }),
  async run(call: Call<HoldParts>, input) {
    const holding = new Holding(call, call.author(input));
    if (!call.caller.local) await call.parts.replication.beforeRead();
    const task = await holding.find(input.id);
    const { fence, expiresAt } = await holding.renew(task, input.lease);
    return { id: String(task.id), fence, expiresAt: isoTime(expiresAt) };
  },
});

export const taskRelease = operation({
  summary: "Give up a task that this session holds, so that another can claim it",
  access: "write",
  input: z.strictObject(held),
  output: () => z.object({ id: z.string(), notice: writeNotice() }),
  async run(call: Call<HoldParts>, input) {
    const holding = new Holding(call, call.author(input));
    const task = await holding.find(input.id);
    const notice = "The voters could not be told, so others can claim the task only once its lease has run out.";
    return { id: String(task.id), ...(!(await holding.release(task)) && { notice }) };
  },
});

export const taskFail = operation({
  summary: "Close a task that this session holds as failed. It is not offered again",
  access: "write",
  input: z.strictObject({ ...held, reason: fields.prose(LIMITS.taskResultBytes), allowSecret: fields.allowSecret }),
  output: () => z.object({ id: z.string(), ...confirmedShape() }),
  async run(call: Call<HoldParts>, input) {
    const holding = new Holding(call, call.author(input));
    call.refuseSecrets(input.reason, input.allowSecret);
    if (!call.caller.local) await call.parts.replication.beforeRead();
    return holding.finish(await holding.find(input.id), { state: "failed", result: input.reason });
  },
});
