import type { Decision } from "../../features/decisions/decisions.js";
import type { Proposal } from "../../features/documents/proposals.js";
import type { Document } from "../../features/documents/report.js";
import { shortId } from "../../names.js";
import { shellWord } from "../../text.js";
import { indent, lines, oneLine, plural, timestamp } from "./layout.js";
import { style } from "./terminal.js";
import { copiesNote } from "./writes.js";

function renderDiff(diff: string): string {
  const colours = { "+": style.green, "-": style.red, "@": style.cyan };
  return diff.trimEnd().replace(/^[-+@].*$/gm, (line) => colours[line[0] as keyof typeof colours](line));
}

function renderConflicts({ path, version, owner, conflicts }: Document, governor: string | null): string | false {
  const resolve = `fleetmem state resolve ${shellWord(path)} TEXT --base ${shortId(version)}`;
  return (
    conflicts.length > 0 &&
    lines(
      conflicts.flatMap(({ agent, at, deleted, diff }) => [
        style.yellow(`Conflict: ${agent} ${deleted ? "deleted it" : "wrote another version"} at ${timestamp(at)}.`),
        indent(diff === null ? "Its text has not reached this node." : renderDiff(diff)),
      ]),
      `${governor ?? owner} resolves it with \`${resolve}\`.`,
    )
  );
}

export function proposalHeading({ id, path, proposedBy, owner, reason, stale }: Proposal): string {
  const about = `${path}, from ${proposedBy}${owner ? ` to ${owner}` : ""}${stale ? ", made for an older version" : ""}`;
  return `Proposal ${style.cyan(shortId(id))} for ${about}${reason ? `: ${oneLine(reason)}` : ""}`;
}

function renderProposal(proposal: Proposal): string {
  const id = shortId(proposal.id);
  return lines(
    proposalHeading(proposal),
    indent(renderDiff(proposal.diff)),
    `Answer it with \`fleetmem state accept ${id}\` or \`fleetmem state decline ${id}\`.`,
  );
}

/** The text is indented, so that no line of it can pass for another document's heading. */
export function renderDocument(document: Document, proposals: readonly Proposal[], governor: string | null): string {
  const { path, version, owner, open, updatedBy, updatedAt, text } = document;
  const facts = `owner ${owner}${open ? ", open" : ""}; changed by ${updatedBy}, ${timestamp(updatedAt)}`;
  return [
    lines(`${style.bold(path)}  version ${style.cyan(shortId(version))}  ${style.dim(facts)}`, indent(text.trimEnd())),
    renderConflicts(document, governor),
    ...proposals.filter((proposal) => proposal.path === path).map(renderProposal),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function renderSaved(
  { path, version, created, copies }: { path: string; version: string; created: boolean; copies: number },
  done: string,
): string {
  const verb = created ? done : `Already ${done.toLowerCase()}`;
  return `${verb} ${path}, version ${style.cyan(shortId(version))}${copiesNote(copies)}.`;
}

export function renderDecision(entry: Decision): string {
  const { label, id, decidedBy, date, supersededByLabel, alternativesConsidered: others } = entry;
  const replaced = supersededByLabel ? `  ${style.yellow(`superseded by ${supersededByLabel}`)}` : "";
  return lines(
    `${style.bold(label)}  ${style.cyan(shortId(id))}  ${style.dim(`by ${decidedBy}, ${timestamp(date)}`)}${replaced}`,
    indent(
      lines(entry.decision.trim(), `Why: ${entry.rationale.trim()}`, others.length > 0 && `Not: ${others.join("; ")}`),
    ),
  );
}

/** Those that the new decision leaves in force: they may contradict it. */
export function renderRelated(related: readonly Decision[]): string | false {
  const inForce = related.filter(({ supersededBy }) => supersededBy === null);
  return (
    inForce.length > 0 &&
    lines("", `Check that it agrees with ${plural(inForce.length, "earlier decision")}:`, inForce.map(renderDecision))
  );
}
