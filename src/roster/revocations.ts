import type { Fingerprint } from "../names.js";
import { type Access, type Grant, isWithinAdmin, type Revocation } from "./grant.js";

// What revocations do to a set of grants. docs/formats.md states the same rules.

export type Signed<Entry> = Entry & { signer: Fingerprint; time: number };

type GrantsByNode = ReadonlyMap<Fingerprint, readonly Signed<Grant>[]>;

/** A revocation that counts, with the admin grants on which it rests. */
export interface ValidRevocation extends Signed<Revocation> {
  scope: readonly Access[];
}

export interface RosterState {
  /** The revocations that count, by the node that they revoke. */
  valid: Map<Fingerprint, ValidRevocation[]>;
  /** The grants that are in force. A node is admitted if it has one. */
  live: Map<Fingerprint, Signed<Grant>[]>;
}

export function addTo<K, V>(map: Map<K, V[]>, key: K, value: V): void {
  const values = map.get(key);
  if (values) values.push(value);
  else map.set(key, [value]);
}

/** A node's first grant counts whatever its date, so that a slow clock cannot void a revocation. */
function heldAt(grants: readonly Signed<Grant>[], time: number): Signed<Grant>[] {
  const first = grants.reduce((earliest, grant) => Math.min(earliest, grant.time), Infinity);
  return grants.filter((grant) => grant.time <= Math.max(time, first));
}

/** A revocation is judged by what both nodes held when it was signed, so no later grant arms it. */
function validAmong(grants: GrantsByNode, revocations: readonly Signed<Revocation>[]): RosterState["valid"] {
  const valid: RosterState["valid"] = new Map();
  for (const revocation of revocations) {
    const { signer, node, time } = revocation;
    const scope = heldAt(grants.get(signer)?.filter((grant) => grant.admin) ?? [], time);
    const counts = heldAt(grants.get(node) ?? [], time).some((grant) => isWithinAdmin(scope, grant));
    if (counts) addTo(valid, node, { ...revocation, scope });
  }
  return valid;
}

/** The revocations that cancel a grant, whenever it is issued. */
export function revocationsCancelling(
  valid: RosterState["valid"],
  node: Fingerprint,
  access: Access,
): ValidRevocation[] {
  return valid.get(node)?.filter(({ scope }) => isWithinAdmin(scope, access)) ?? [];
}

/** A cancelled grant blocks the line below it, down to a node that all its revocations keep. This lists those nodes. */
type Block = string;

function blockOf([first, ...others]: readonly ValidRevocation[]): Block | undefined {
  return first?.keep
    .filter((node) => others.every(({ keep }) => keep.includes(node)))
    .sort()
    .join();
}

/** A grant is in force if an unblocked line of grants, each within the one before, leads to it from `root`. */
export function applyRevocations(
  root: Signed<Grant>,
  grants: GrantsByNode,
  revocations: readonly Signed<Revocation>[],
): RosterState {
  const valid = validAmong(grants, revocations);
  const bySigner = new Map<Fingerprint, Signed<Grant>[]>();
  for (const held of grants.values())
    for (const grant of held) if (grant !== root) addTo(bySigner, grant.signer, grant);

  const live: RosterState["live"] = new Map();
  const reached = new Map<Signed<Grant>, Block[][]>();
  const lines = [{ grant: root, above: [] as Block[] }];
  for (const { grant, above } of lines) {
    const blocks = above.filter((kept) => !kept.includes(grant.node));
    const own = blockOf(revocationsCancelling(valid, grant.node, grant));
    if (own === "") continue;
    if (own !== undefined && !blocks.includes(own)) blocks.push(own);
    // A line with more blocks than an earlier one reaches nothing new.
    if (reached.get(grant)?.some((earlier) => earlier.every((block) => blocks.includes(block)))) continue;
    addTo(reached, grant, blocks);
    if (blocks.length === 0) addTo(live, grant.node, grant);
    const admin = [grant];
    for (const next of bySigner.get(grant.node) ?? []) {
      if (isWithinAdmin(admin, next)) lines.push({ grant: next, above: blocks });
    }
  }
  return { valid, live };
}
