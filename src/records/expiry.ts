import { LIMITS } from "../limits.js";
import type { Settings } from "../store/settings.js";

// When a node collects the text of an expired memory, on either store. It erases only its own copy and signs nothing.
// So a revision that extends the expiry, which carries the whole text, wins whenever it arrives, and neither this
// node's setting nor its clock costs another node its copy.

export type ExpirySettings = Pick<Settings, "retention" | "retention.expired">;

/** A live put whose body this node holds. */
export interface HeldPut {
  content: { expiresAt?: number | undefined; episode?: true | undefined } | undefined;
  storedAt: number;
}

/** No memory that expires after this time is collected now, episodes aside. */
export function expiryCutoff(settings: ExpirySettings, nowMs: number): number {
  return settings["retention.expired"] === "collect" ? nowMs - settings.retention : Number.MIN_SAFE_INTEGER;
}

/**
 * Whether to collect a memory, given its puts: several if it has a conflict. It can be renewed for one retention
 * window, which starts no sooner than it was stored, since its writer's clock may have been behind. An episode
 * has no such window, and goes whatever the setting: nobody chose to keep it.
 */
export function isCollectable(puts: readonly HeldPut[], settings: ExpirySettings, nowMs: number): boolean {
  const isDue = ({ content, storedAt }: HeldPut): boolean =>
    Math.max(content?.expiresAt ?? Infinity, storedAt) <= (content?.episode ? nowMs : expiryCutoff(settings, nowMs));
  return puts.length > 0 && puts.every(isDue);
}

/** A body that was collected for an expiry after this time went by a clock that was ahead, and is wanted again. */
export function wantedAgainAfter(nowMs: number): number {
  return nowMs + LIMITS.clockLeadMs;
}
