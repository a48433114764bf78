import type { Parcel } from "../log/frame.js";
import { NodeKey, SEED_BYTES } from "../log/keys.js";
import { composeRosterEntry, FULL_ACCESS, type Grant, type Revocation, type Signatory, termsOf } from "./grant.js";
import type { Roster } from "./roster.js";

/**
 * The roster of a new fleet, founded by `founder`, that stands in for one whose admin keys are lost. Every old grant is
 * issued again, so every old frame stays valid. Whoever was shut out stays so, and the old founder is revoked.
 */
export function refoundedRoster(old: Roster, founder: Omit<Signatory, "fleet">, name: string): Parcel[] {
  const fleet = founder.key.fingerprint;
  const sign = (key: NodeKey, content: Grant | Revocation): Parcel =>
    composeRosterEntry({ ...founder, key, fleet }, content);
  // Grants that are no longer in force hang from a key that is revoked and thrown away.
  const former = NodeKey.fromSeed(founder.random(SEED_BYTES));
  const inForce: Parcel[] = [];
  const lapsed: Parcel[] = [];
  for (const { fingerprint: node, name, access, admitted } of old.members()) {
    if (node === fleet) continue;
    // Without `admin`, the old key can sign nothing into this roster.
    const plain = (grant: Grant): Grant => ({ ...termsOf(grant), admin: false, node, name });
    if (node === old.fleet || old.isRevoked(node)) {
      for (const grant of node === old.fleet ? old.accessOf(node) : old.grantsTo(node)) {
        inForce.push(sign(founder.key, plain(grant)));
      }
      inForce.push(sign(founder.key, { node, keep: [] }));
      continue;
    }
    for (const grant of old.grantsTo(node)) {
      if (admitted && access.includes(grant)) inForce.push(sign(founder.key, { ...termsOf(grant), node, name }));
      else lapsed.push(sign(former, plain(grant)));
    }
  }
  const own = sign(founder.key, { ...FULL_ACCESS, node: fleet, name });
  if (lapsed.length === 0) return [own, ...inForce];
  const node = former.fingerprint;
  const opening = sign(founder.key, { ...FULL_ACCESS, node, name: "former-fleet" });
  return [own, ...inForce, opening, sign(founder.key, { node, keep: [] }), ...lapsed];
}
