import * as z from "zod";
import type { Infer } from "../../call/shapes.js";
import { tokensOf } from "../../features/recall/budget.js";
import { LIMITS } from "../../limits.js";
import { type Findings, LINE_OF, plainLine, renderPreflight } from "./report.js";

/** What a brief adds to the preflight. */
export function briefShape() {
  const items = z.array(
    z.object({
      id: z.string(),
      version: z.string(),
      /** A document's path, a decision's label or a memory's subject. */
      name: z.string(),
      text: z.string(),
      /** Who wrote it last, when it happened, and when its text last changed. */
      agent: z.string(),
      at: z.string(),
      changedAt: z.string(),
    }),
  );
  return {
    documents: items,
    decisions: items,
    pinned: items,
    memories: items,
    /** How many of each the workspace has that the brief leaves out. */
    omitted: z.object({ documents: z.number(), decisions: z.number(), pinned: z.number(), memories: z.number() }),
    /** What the reader must know first: the age of a stale copy, or why state is withheld. */
    caveats: z.array(z.string()),
    budget: z.number(),
  };
}

export type Brief = Findings & Infer<typeof briefShape>;
export type BriefItem = Brief["memories"][number];

const BRIEF_LISTS = ["documents", "decisions", "pinned", "memories"] as const;
type BriefList = (typeof BRIEF_LISTS)[number];
type List = BriefList | keyof Findings["more"];

/** Most important first. */
const IMPORTANCE: readonly List[] = [
  "openLoops",
  "markers",
  "pinned",
  "documents",
  "decisions",
  "artifacts",
  "memories",
];

const SECTIONS: Record<BriefList, { heading: string; noun: string; command: string }> = {
  documents: { heading: "Shared State", noun: "documents", command: "state list" },
  decisions: { heading: "Recent Decisions", noun: "decisions", command: "decisions" },
  pinned: { heading: "Pinned Memories", noun: "pinned", command: "list --pinned" },
  memories: { heading: "Recent Memories", noun: "memories", command: "recall QUERY" },
};

/**
 * Stored text is quoted or indented, so that none of it can pass for one of the brief's own headings. A server of
 * release 1 sends no `changedAt`.
 */
function renderItem(list: BriefList, { id, name, text, agent, at, changedAt = at }: BriefItem): string {
  const lines = text
    .trimEnd()
    .split(/\r\n|[\r\n\u2028\u2029]/)
    .map(plainLine);
  const credit = `${agent}, ${changedAt.slice(0, 10)}`;
  if (list === "documents")
    return `\n### ${name} (${credit})\n${lines.map((line) => `> ${line}`.trimEnd()).join("\n")}`;
  return `- ${name} (${list === "decisions" ? credit : `${credit}, id ${id.slice(0, 8)}`}): ${lines.join("\n  > ")}`;
}

function renderRest({ omitted, more }: Brief): string[] {
  const rest = BRIEF_LISTS.filter((list) => omitted[list] > 0).map(
    (list) => `${omitted[list]} ${SECTIONS[list].noun} (\`fleetmem ${SECTIONS[list].command}\`)`,
  );
  if (more.openLoops + more.markers > 0) rest.unshift("preflight items (`fleetmem preflight --limit 100`)");
  return rest.length > 0 ? [`Not shown: ${rest.join(", ")}.`] : [];
}

function renderWhole(brief: Brief): string {
  const sections = BRIEF_LISTS.filter((list) => brief[list].length > 0).map((list) =>
    [`## ${SECTIONS[list].heading}`, ...brief[list].map((entry) => renderItem(list, entry))].join("\n"),
  );
  return [renderPreflight(brief, "text"), ...brief.caveats, ...sections, ...renderRest(brief)].join("\n\n");
}

/** With the line break that ends it. */
const costOf = (text: string): number => tokensOf(`${text}\n`);

function keeping(brief: Brief, kept: ReadonlySet<object>): Brief {
  const fitted = { ...brief, more: { ...brief.more }, omitted: { ...brief.omitted } };
  for (const list of IMPORTANCE) {
    const items: object[] = brief[list].filter((entry) => kept.has(entry));
    const counts: Partial<Record<List, number>> = list in brief.more ? fitted.more : fitted.omitted;
    counts[list] = (counts[list] ?? 0) + brief[list].length - items.length;
    Object.assign(fitted, { [list]: items });
  }
  return fitted;
}

function costOfItem(list: List, entry: object): number {
  return costOf(
    list in LINE_OF
      ? LINE_OF[list as "openLoops"](entry as never, "text")
      : renderItem(list as BriefList, entry as BriefItem),
  );
}

/**
 * Keeps a brief within its budget by dropping whole items, least important first. An item that would take much of
 * the budget is dropped alone, so that one long document does not take everything after it along.
 */
export function fitBrief(brief: Brief): Brief & { text: string } {
  const { budget } = brief;
  const kept = new Set<object>();
  let room = budget - costOf(renderWhole(keeping(brief, kept)));
  const candidates = IMPORTANCE.flatMap((list) =>
    brief[list].slice(0, list in LINE_OF ? LIMITS.preflightShown : undefined).map((entry) => ({ list, entry })),
  );
  for (const { list, entry } of candidates) {
    const cost = costOfItem(list, entry);
    if (cost > room && cost <= budget / 4) break;
    if (cost > room) continue;
    kept.add(entry);
    room -= cost;
  }
  // Headings cost a little too.
  for (;;) {
    const fitted = keeping(brief, kept);
    const text = renderWhole(fitted);
    if (costOf(text) <= budget) return { ...fitted, text };
    const last = [...kept].at(-1);
    if (!last) return { ...fitted, text: "The brief does not fit its budget. `fleetmem brief` shows it." };
    kept.delete(last);
  }
}
