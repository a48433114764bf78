import { describeVault } from "../call/vault-caveat.js";
import type { ReadReport } from "../features/guard/shapes.js";
import type { Recalled } from "../features/recall/operations/recall.js";
import { shortId } from "../names.js";
import type { Memory } from "../records/report.js";
import type { ClientIdentity } from "./connection.js";

type Line = string | false | null | undefined;

const STALE_SEC = 60;
const COPIES_SHOWN = 3;
const EXCERPT_CHARS = 300;

export function lines(...all: (Line | Line[])[]): string {
  return all.flat().filter(Boolean).join("\n");
}

/** Further lines are indented, so that stored text cannot pass for another entry or for a word from the server. */
export function hangingIndent(text: string): string {
  return text.replace(/\r\n|[\n\r\u2028\u2029]/g, "\n  ");
}

export function excerpt(text: string, maxChars = EXCERPT_CHARS): string {
  return text.length > maxChars ? `${text.slice(0, maxChars).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

export function memoryLine(
  memory: Memory & Pick<Recalled, "passage" | "newer" | "copies">,
  identity: ClientIdentity,
): string {
  const { id, kind, subject, agent, at, workspace, pinned, tags, text, conflicts, passage } = memory;
  // A server of release 1 sends none of these.
  const { changedAt = at, replacedBy, newer, copies = [] } = memory;
  const copied = copies
    .slice(0, COPIES_SHOWN)
    .map((copy) => `${shortId(copy.id)} (${copy.agent}, ${copy.at.slice(0, 10)})`);
  const marks = [
    memory.episode ? "a past turn, not a checked fact" : kind !== "memory" && kind,
    changedAt === at ? agent : memory.updatedBy,
    changedAt.slice(0, 10),
    workspace !== identity.workspace && `in ${workspace}`,
    pinned && "pinned",
    kind === "decision"
      ? (replacedBy || "supersededBy" in memory) && "superseded"
      : replacedBy && `no longer true, replaced by ${shortId(replacedBy)}`,
    newer && `may be outdated by ${shortId(newer)}`,
    ...tags.map((tag) => `#${tag}`),
  ];
  return lines(
    hangingIndent(`[${shortId(id)}] ${subject} (${marks.filter(Boolean).join(", ")}): ${text}`),
    // A text that was cut short may have lost the part that answers the query.
    passage && !text.includes(passage) && hangingIndent(`  best match, further on: ${passage}`),
    copies.length > 0 &&
      `  also said in ${copied.join(", ")}${copies.length > COPIES_SHOWN ? ` and ${copies.length - COPIES_SHOWN} more` : ""}`,
    conflicts.map((other) =>
      hangingIndent(`  conflicting version by ${other.agent}: ${excerpt(other.text ?? "(no text)")}`),
    ),
  );
}

/** What a model should know before it trusts a read. */
export function caveats({ freshness, notice, guard }: ReadReport): Line[] {
  const { stalenessSec, needsReseed } = freshness;
  const age = stalenessSec === null ? "has not caught up" : `last caught up ${Math.round(stalenessSec / 60)} min ago`;
  return [
    notice,
    guard && guard.verdict !== "PEER_AVAILABLE" && guard.directive,
    (stalenessSec === null || stalenessSec > STALE_SEC) && `May be stale: this node ${age} with the fleet.`,
    // Only where the agent asked for a fresh read: on every recall it would be noise.
    guard && describeVault(freshness.vault, (time) => `${time.slice(0, 16)}Z`),
    needsReseed && "This node must reseed, and may show what was forgotten elsewhere.",
  ];
}
