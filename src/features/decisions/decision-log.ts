import type { Decision } from "./decisions.js";

export const DECISION_LOG_PATH = "core/history/decisions.md";

/** Tells the log from a file that a person wrote, so that `state init --from` a mirror does not take it in. */
export const DECISION_LOG_MARK = "<!-- Written by fleetmem state mirror. Add to it with fleetmem decide. -->";

/** Later lines are indented, so that no text can pass for a field or a decision of its own. */
function field(name: string, text: string): string {
  return `- **${name}:** ${text.trim().replace(/\r\n?|\n/g, "\n    ")}`;
}

/** `decisions` are newest first. The log reads oldest first. */
export function decisionLog(decisions: readonly Decision[]): string {
  const labels = new Map(decisions.map(({ id, label }) => [id, label]));
  const entries = decisions.toReversed().map((entry) => {
    const replaced = entry.supersedes.flatMap((id) => labels.get(id) ?? []);
    const rows = [
      field("Date", entry.date),
      field("Decision", entry.decision),
      field("Rationale", entry.rationale),
      field("Decided by", entry.decidedBy),
      entry.alternativesConsidered.length > 0 &&
        field("Alternatives considered", entry.alternativesConsidered.join("; ")),
      replaced.length > 0 && field("Supersedes", replaced.join(", ")),
      entry.supersededByLabel !== null && field("Superseded by", entry.supersededByLabel),
    ];
    return `## ${entry.label}\n\n${rows.filter(Boolean).join("\n")}`;
  });
  return `${[DECISION_LOG_MARK, "# Decisions", ...entries].join("\n\n")}\n`;
}
