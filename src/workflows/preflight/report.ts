import * as z from "zod";
import type { Infer } from "../../call/shapes.js";
import { LIMITS } from "../../limits.js";
import { listedKinds } from "../../records/kinds.js";
import { plainLine } from "./item-lines.js";

export function findingsShape() {
  const openLoop = z.object({
    kind: z.enum(["obligation", "conflict", "proposal", "reply"]),
    /** The id of an obligation, a proposal, a message or a memory, a document's path, or the workspace for its settings. */
    ref: z.string(),
    summary: z.string(),
    /** The command that shows or closes it, and the same for a model that only has MCP tools. */
    next: z.string(),
    nextTool: z.string(),
  });
  const artifact = z.object({
    /** A short commit hash, a decision's label or a document's path. */
    ref: z.string(),
    summary: z.string(),
    kind: z.enum(["commit", "decision", "document"]),
    at: z.string(),
  });
  // Any listed kind can hold a marker. Those named here keep their published order.
  const sources = new Set(["file", "memory", "decision", ...listedKinds().map(({ name }) => name)] as const);
  const marker = z.object({
    /** A file's path in the repository, or a document's path, a decision's label or a memory's id. */
    source: z.string(),
    line: z.number(),
    text: z.string(),
    /** When its file or record last changed. */
    at: z.string(),
    kind: z.enum([...sources]),
  });
  return {
    openLoops: z.array(openLoop),
    artifacts: z.array(artifact),
    markers: z.array(marker),
    /** How many further items each list has. */
    more: z.object({ openLoops: z.number(), artifacts: z.number(), markers: z.number() }),
    /** What the scan could not cover. */
    warnings: z.array(z.string()),
  };
}

export type Findings = Infer<typeof findingsShape>;
export type OpenLoop = Findings["openLoops"][number];
export type Artifact = Findings["artifacts"][number];
export type Marker = Findings["markers"][number];

export const NO_FINDINGS: Findings = {
  openLoops: [],
  artifacts: [],
  markers: [],
  more: { openLoops: 0, artifacts: 0, markers: 0 },
  warnings: [],
};

/** Whether next steps are shell commands or MCP tool calls. */
export type Wording = "text" | "tool";

export function newestFirst(a: { at: string }, b: { at: string }): number {
  return Date.parse(b.at) - Date.parse(a.at);
}

/** Takes from each in turn, so that neither a busy repository nor a busy workspace hides the other. */
function alternate<Item>(a: readonly Item[], b: readonly Item[]): Item[] {
  return Array.from(
    { length: Math.max(a.length, b.length) },
    (_, index) => [a[index] ?? [], b[index] ?? []].flat() as Item[],
  ).flat();
}

export function combine(a: Findings, b: Findings, limit: number): Findings {
  const more = (list: keyof Findings["more"]): number =>
    a.more[list] + b.more[list] + Math.max(a[list].length + b[list].length - limit, 0);
  return {
    openLoops: [...a.openLoops, ...b.openLoops].slice(0, limit),
    artifacts: alternate(a.artifacts, b.artifacts).slice(0, limit),
    markers: alternate(a.markers, b.markers).slice(0, limit),
    more: { openLoops: more("openLoops"), artifacts: more("artifacts"), markers: more("markers") },
    warnings: [...a.warnings, ...b.warnings],
  };
}

const item = (text: string): string => `- ${plainLine(text)}`;

export const HEADINGS = {
  openLoops: "Open Loops",
  artifacts: "Recent Durable Artifacts",
  markers: "Pending Response Markers",
};

export const LINE_OF = {
  openLoops: ({ summary, next, nextTool }: OpenLoop, wording: Wording): string =>
    item(`${summary}. Next: ${wording === "text" ? `\`${next}\`` : nextTool}.`),
  artifacts: ({ ref, summary }: Artifact): string => item(`${ref} ${summary}`),
  markers: ({ kind, source, line, text }: Marker): string =>
    item(
      `${kind === "file" ? `${source}:${line}` : kind === "memory" ? `memory ${source.slice(0, 12)}` : `${kind} ${source}:${line}`}: ${text}`,
    ),
};

/** The preflight as Markdown: 30 lines at most, unless `shown` asks for more items a section. */
export function renderPreflight(findings: Findings, wording: Wording, shown: number = LIMITS.preflightShown): string {
  const { artifacts, markers, more } = findings;
  return [
    "## Memory Failure Preflight",
    "",
    "Boundary: a local scan of recent artifacts and explicit markers, not a notification queue.",
    ...loopSection(findings, wording, shown),
    ...section(HEADINGS.artifacts, artifacts.map(LINE_OF.artifacts), more.artifacts, shown),
    ...section(HEADINGS.markers, markers.map(LINE_OF.markers), more.markers, shown),
    ...incompleteness(findings).flatMap((line) => ["", line]),
  ].join("\n");
}

export function incompleteness({ warnings }: Findings): string[] {
  return warnings.length > 0 ? [`Incomplete: ${plainLine(warnings.join(" "))}`] : [];
}

function loopSection({ openLoops, more }: Findings, wording: Wording, shown: number): string[] {
  const loops = openLoops.map((loop) => LINE_OF.openLoops(loop, wording));
  return loops.length + more.openLoops > 0 ? section(HEADINGS.openLoops, loops, more.openLoops, shown) : [];
}

function section(heading: string, lines: string[], more: number, shown: number): string[] {
  const rest = Math.max(lines.length - shown, 0) + more;
  const count = rest > 0 ? [`- … and ${rest} more`] : lines.length === 0 ? ["- none found"] : [];
  return ["", `### ${heading}`, ...lines.slice(0, shown), ...count];
}
