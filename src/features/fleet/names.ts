import type { Uses } from "../../call/parts.js";
import type { Roster } from "../../roster/roster.js";

/** A founder has no grant to name it. */
export function ownName({ key, hostName }: Uses<"key" | "hostName">, roster: Roster): string {
  return roster.chainOf(key.fingerprint).length > 0 ? roster.nameOf(key.fingerprint) : hostName;
}
