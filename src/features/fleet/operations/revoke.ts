import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import type { Fingerprint } from "../../../names.js";
import { type Access, isWithinAdmin } from "../../../roster/grant.js";
import type { Roster } from "../../../roster/roster.js";
import { findMember, type RosterAdmin, type RosterAdminParts, requireAdmin, rosterAdminOf } from "../roster-admin.js";

type Parts = RosterAdminParts & Uses<"replication">;

const REJOIN_HINT =
  "To let those in again with their data, run `fleetmem invite --rejoin` here, and `fleetmem join TOKEN` in each one's home.";

const KEPT_HINT =
  "A kept node that dials only the revoked one never hears of this, and its writes stop reaching the fleet. Run `fleetmem link add ADDRESS` there, with another member's address.";

function revokedSchema() {
  return z.object({
    fingerprint: z.string(),
    name: z.string(),
    cutOff: z.array(z.string()),
    stays: z.boolean().optional().describe("It lost what this admin can take, and holds another narrow admin's grant"),
    hint: z.string().optional().describe("How the nodes that it let in can go on"),
  });
}

type Revoked = z.infer<ReturnType<typeof revokedSchema>>;

export const revoke = operation({
  summary: "Shut a node out of the fleet, with the nodes that it let in",
  access: "admin",
  input: z.strictObject({
    node: z.string().describe("A name, or the start of a fingerprint"),
    keep: fields
      .names(LIMITS.namesInGrant, LIMITS.nameChars)
      .optional()
      .describe("Nodes that it let in and that may stay"),
    dryRun: fields.flag.optional().describe("List who would be cut off, and change nothing"),
  }),
  output: revokedSchema,
  async run({ parts, caller }: Call<Parts>, input): Promise<Revoked> {
    const revoked = await revokeMember(rosterAdminOf(parts), input);
    if (!caller.local && !input.dryRun) await parts.replication.flush();
    return revoked;
  },
});

/**
 * An admin revokes a node that holds no more than it does. A further grant protects the node only if it comes from
 * above: otherwise any narrow admin could shield a node from another, by granting it something of its own.
 */
function mayRevoke(roster: Roster, own: readonly Access[], node: Fingerprint): boolean {
  const held = roster.accessOf(node);
  const within = held.filter((grant) => isWithinAdmin(own, grant));
  const isFromAbove = (signer: Fingerprint): boolean => within.every((grant) => roster.mayGrant(signer, grant));
  return within.length > 0 && held.every((grant) => within.includes(grant) || !isFromAbove(grant.signer));
}

export async function revokeMember(admin: RosterAdmin, input: z.output<typeof revoke.input>): Promise<Revoked> {
  const roster = await requireAdmin(admin, "revoke");
  const self = admin.key.fingerprint;
  const { fingerprint: node, name } = findMember(roster, input.node, self);
  const keep = (input.keep ?? []).map((kept) => findMember(roster, kept, self).fingerprint);
  if (node === self) {
    throw new FleetmemError("invalid_input", "A node cannot revoke itself.", "Run this on another admin node.");
  }
  const own = roster.accessOf(self).filter((grant) => grant.admin);
  const isDone = roster.revocationsOf(node).some(({ scope }) => own.every((grant) => isWithinAdmin(scope, grant)));
  if (!(isDone && roster.isRevoked(node)) && !mayRevoke(roster, own, node)) {
    throw new FleetmemError(
      "forbidden",
      `${name} holds more than this admin's own grant, so this node cannot revoke it. Nothing was changed.`,
      "Run it on an admin whose grant covers that node's.",
    );
  }
  // An admin that revokes the node which let it in means to stay.
  const revocation = { node, keep: [...new Set([...keep, self])] };
  const after = isDone ? roster : roster.after(self, revocation);
  const cutOff = roster.members().filter(({ admitted, fingerprint }) => admitted && !after.isAdmitted(fingerprint));
  if (!isDone && !input.dryRun) await admin.enter(revocation);
  const hints = [
    ...(cutOff.some(({ fingerprint }) => fingerprint !== node) ? [REJOIN_HINT] : []),
    ...(keep.some((kept) => kept !== self) ? [KEPT_HINT] : []),
  ];
  return {
    fingerprint: String(node),
    name,
    cutOff: cutOff.map((member) => member.name),
    ...(after.isAdmitted(node) && { stays: true }),
    ...(hints.length > 0 && { hint: hints.join(" ") }),
  };
}
