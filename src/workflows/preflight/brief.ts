import * as z from "zod";
import type { Infer } from "../../call/shapes.js";
import { sessionSchema } from "../../features/episodes/sessions.js";
import { messageSchema } from "../../features/messages/inbox.js";
import { tokensOf } from "../../features/recall/budget.js";
import { taskSchema } from "../../features/tasks/report.js";
import { LIMITS } from "../../limits.js";
import { creditOf, linesOf, memoryLine, messageLine, taskLine } from "./item-lines.js";
import { type Findings, HEADINGS, incompleteness, LINE_OF, type Wording } from "./report.js";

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
      /** The id of a later memory that seems to make it outdated. */
      newer: z.string().optional(),
    }),
  );
  return {
    documents: items,
    decisions: items,
    pinned: items,
    memories: items,
    /** From the personal workspace. */
    personal: items,
    sessions: z.array(sessionSchema()),
    /** Those that the agent holds or that are for it, and its unread messages that are no open loop. */
    tasks: z.array(taskSchema().extend({ isHeldHere: z.boolean() })),
    messages: z.array(messageSchema()),
    /** How many of each the workspace has that the brief leaves out. */
    omitted: z.object({
      documents: z.number(),
      decisions: z.number(),
      pinned: z.number(),
      memories: z.number(),
      personal: z.number(),
      sessions: z.number(),
      tasks: z.number(),
      messages: z.number(),
    }),
    /** What the reader must know first: the age of a stale copy, or why state is withheld. */
    caveats: z.array(z.string()),
    budget: z.number(),
  };
}

export type Brief = Findings & Infer<typeof briefShape>;
export type BriefItem = Brief["memories"][number];

type List = keyof Brief["omitted"] | keyof Findings["more"];
type Item<Name extends List> = Brief[Name][number];

interface Section<Name extends List> {
  heading: string;
  render(item: Item<Name>, wording: Wording): string;
  /** What to call those that are left out, and the command and the tool that show them. */
  rest?: { noun: string } & Record<Wording, string>;
}

const PREFLIGHT = { text: "fleetmem preflight --limit 100", tool: "preflight" };
const RECALL = { text: "fleetmem recall QUERY", tool: "recall" };

/** In the order in which they are shown. */
const SECTIONS: { [Name in List]: Section<Name> } = {
  openLoops: { heading: HEADINGS.openLoops, render: LINE_OF.openLoops, rest: { noun: "open loops", ...PREFLIGHT } },
  tasks: {
    heading: "Your Tasks",
    render: (task) => taskLine(task, task.isHeldHere ? task.holder?.session : undefined),
    rest: { noun: "unfinished tasks", text: "fleetmem task list", tool: "task" },
  },
  messages: {
    heading: "Unread Messages",
    render: messageLine,
    rest: { noun: "messages", text: "fleetmem inbox", tool: "message" },
  },
  markers: { heading: HEADINGS.markers, render: LINE_OF.markers, rest: { noun: "markers", ...PREFLIGHT } },
  sessions: {
    heading: "Where the Last Sessions Stopped",
    render: ({ agent, endedAt, summary }) =>
      [`- ${agent}, ${endedAt.slice(0, 16).replace("T", " ")} UTC`, ...linesOf(summary)].join("\n  > "),
  },
  documents: {
    heading: "Shared State",
    render: (item) =>
      [`\n### ${item.name} (${creditOf(item)})`, ...linesOf(item.text).map((line) => `> ${line}`.trimEnd())].join("\n"),
    rest: { noun: "documents", text: "fleetmem state list", tool: "state_read" },
  },
  decisions: {
    heading: "Recent Decisions",
    render: (item) => `- ${item.name} (${creditOf(item)}): ${linesOf(item.text).join("\n  > ")}`,
    rest: { noun: "decisions", text: "fleetmem decisions", tool: "recall" },
  },
  artifacts: { heading: HEADINGS.artifacts, render: LINE_OF.artifacts },
  pinned: {
    heading: "Pinned Memories",
    render: memoryLine,
    rest: { noun: "pinned", text: "fleetmem list --pinned", tool: "recall with pinned" },
  },
  personal: { heading: "About the User", render: memoryLine, rest: { noun: "personal memories", ...RECALL } },
  memories: { heading: "Memories", render: memoryLine, rest: { noun: "memories", ...RECALL } },
};
const LISTS = Object.keys(SECTIONS) as List[];

/** Most important first: a list, and the stretch of its items. */
const IMPORTANCE: readonly [list: List, from: number, to?: number][] = [
  ["openLoops", 0, LIMITS.preflightShown],
  ["tasks", 0, LIMITS.preflightShown],
  ["messages", 0, LIMITS.preflightShown],
  ["markers", 0, LIMITS.preflightShown],
  ["sessions", 0, 1],
  ["pinned", 0],
  ["personal", 0, 5],
  ["memories", 0, 5],
  ["documents", 0],
  ["decisions", 0],
  ["memories", 5, 12],
  ["sessions", 1],
  ["personal", 5],
  ["artifacts", 0, LIMITS.preflightShown],
  ["memories", 12],
];

/** A server of an earlier release sends fewer lists. */
const itemsOf = (brief: Brief, list: List): object[] => brief[list] ?? [];

function renderItem(list: List, item: object, wording: Wording): string {
  return SECTIONS[list].render(item as never, wording);
}

function leftOut({ more, omitted }: Brief, list: List): number {
  return ({ ...more, ...omitted } as Partial<Record<List, number>>)[list] ?? 0;
}

/** Leaves out what another section says already. The lists themselves keep it. */
function shownOf(brief: Brief, list: List): object[] {
  const names = new Set([...brief.documents, ...brief.decisions].map(({ name }) => name));
  if (list === "artifacts") return brief.artifacts.filter(({ ref }) => !names.has(ref));
  if (list !== "pinned" && list !== "personal" && list !== "memories") return itemsOf(brief, list);
  const isMarker = ({ id, text }: BriefItem): boolean =>
    brief.markers.some((marker) => marker.source === id && marker.text === text.trim());
  return (itemsOf(brief, list) as BriefItem[]).filter((item) => !isMarker(item));
}

function renderWhole(brief: Brief, wording: Wording): string {
  const sections = LISTS.flatMap((list) => {
    const lines = shownOf(brief, list).map((item) => renderItem(list, item, wording));
    return lines.length > 0 ? [`## ${SECTIONS[list].heading}`, ...lines].join("\n") : [];
  });
  const rest = LISTS.flatMap((list) => {
    const [{ rest }, count] = [SECTIONS[list], leftOut(brief, list)];
    return rest && count > 0 ? `${count} ${rest.noun} (\`${rest[wording]}\`)` : [];
  });
  const last = rest.length > 0 ? [`Not shown: ${rest.join(", ")}.`] : [];
  const whole = [...brief.caveats, ...incompleteness(brief), ...sections, ...last];
  return whole.join("\n\n") || "Nothing is stored here yet.";
}

/** With the line break that ends it. */
const costOf = (text: string): number => tokensOf(`${text}\n`);

function keeping(brief: Brief, kept: ReadonlySet<object>): Brief {
  const fitted = { ...brief, more: { ...brief.more }, omitted: { ...brief.omitted } };
  for (const list of LISTS) {
    const items = itemsOf(brief, list).filter((entry) => kept.has(entry));
    const counts: Partial<Record<List, number>> = list in brief.more ? fitted.more : fitted.omitted;
    counts[list] = (counts[list] ?? 0) + itemsOf(brief, list).length - items.length;
    Object.assign(fitted, { [list]: items });
  }
  return fitted;
}

/**
 * Keeps a brief within its budget by dropping whole items, least important first. An item that would take much of
 * the budget is dropped alone, so that one long document does not take everything after it along.
 */
export function fitBrief(brief: Brief, wording: Wording = "text"): Brief & { text: string } {
  const { budget } = brief;
  const kept = new Set<object>();
  let room = budget - costOf(renderWhole(keeping(brief, kept), wording));
  const candidates = IMPORTANCE.flatMap(([list, from, to]) =>
    itemsOf(brief, list)
      .slice(from, to)
      .map((entry) => ({ list, entry })),
  );
  for (const { list, entry } of candidates) {
    const cost = costOf(renderItem(list, entry, wording));
    if (cost > room && cost <= budget / 4) break;
    if (cost > room) continue;
    kept.add(entry);
    room -= cost;
  }
  // Headings cost a little too.
  for (;;) {
    const fitted = keeping(brief, kept);
    const text = renderWhole(fitted, wording);
    if (costOf(text) <= budget) return { ...fitted, text };
    const last = [...kept].at(-1);
    if (!last) return { ...fitted, text: "The brief does not fit its budget. `fleetmem brief` shows it." };
    kept.delete(last);
  }
}
