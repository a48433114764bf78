import { LIMITS } from "../limits.js";
import type { Settings } from "../store/settings.js";

// When a node collects the text of an expired memory, on either store. It erases only its own copy and signs nothing.
// So a revision that extends the expiry, which carries the whole text, wins whenever it arrives, and neither this
// node's setting nor its clock costs another node its copy.

export type ExpirySettings = Pick<Settings, "retention" | "retention.expired">;

/** A live put whose body this node holds. */
export interface HeldPut {
  content: { expiresAt?: number | undefined } | undefined;
  storedAt: number;
}

/** No memory that expires after this time is collected now. Undefined if none is. */
export function expiryCutoff(settings: ExpirySettings, nowMs: number): number | undefined {
  return settings["retention.expired"] === "collect" ? nowMs - settings.retention : undefined;
}

/**
 * Whether to collect a memory, given its puts: several if it has a conflict. It can be renewed for one retention
 * window, which starts no sooner than it was stored, since its writer's clock may have been behind.
 */
export function isCollectable(puts: readonly HeldPut[], settings: ExpirySettings, nowMs: number): boolean {
  const cutoffMs = expiryCutoff(settings, nowMs);
  if (cutoffMs === undefined || puts.length === 0) return false;
  return puts.every(({ content, storedAt }) => Math.max(content?.expiresAt ?? Infinity, storedAt) <= cutoffMs);
}

/** A body that was collected for an expiry after this time went by a clock that was ahead, and is wanted again. */
export function wantedAgainAfter(nowMs: number): number {
  return nowMs + LIMITS.clockLeadMs;
}
