// What the extractor is shown of memory, and what becomes of its facts. Both keep to one subject in one workspace.
import type { Uses } from "../../../call/parts.js";
import { isoTime } from "../../../clock.js";
import { LIMITS } from "../../../limits.js";
import type { Draft } from "../../../log/compose.js";
import type { RecordId } from "../../../names.js";
import type { Filters } from "../../../records/filters.js";
import { latestRefs } from "../../../records/newest.js";
import { Replacements } from "../../../records/replacements.js";
import { MEMORY, type MemoryContent } from "../../memory/kinds.js";
import { isExpired, type MemoryRecord } from "../../memory/memory.js";
import { contentOf, putMemory } from "../../memory/remember.js";
import type { RecallParts } from "../../recall/parts.js";
import { recallRecords } from "../../recall/recall.js";
import { storable, trimmed, turnOf } from "../turn.js";
import type { Fact } from "./answer.js";
import { factId } from "./fact-ids.js";
import type { Question } from "./prompt.js";
import type { QueuedEpisode } from "./queue.js";

export type FactParts = RecallParts & Uses<"clock" | "writer">;

interface Current {
  record: MemoryRecord;
  content: MemoryContent;
}

export interface Extraction {
  queued: QueuedEpisode;
  episode: Current;
  offered: Current[];
}

function current({ store, clock }: FactParts, record: MemoryRecord | undefined): Current | undefined {
  const content = record?.shown?.content;
  if (!record || !content || isExpired(content, clock.now())) return undefined;
  return new Replacements(store, clock.now()).isReplaced(record) ? undefined : { record, content };
}

/** The subject's memories that match a text best, then its latest: "moved to Oslo" shares no word with "lives in Rome". */
function relatedTo(parts: FactParts, { record, content }: Current, text: string, until?: number): Current[] {
  const { store, records, clock } = parts;
  const filters: Filters = { about: content.subject, kind: "memory", episodes: false, current: true, until };
  const nowMs = clock.now();
  const limit = LIMITS.extractorMemories / 2;
  const { found } = recallRecords(parts, { text, logs: [record.log], filters, limit, nowMs });
  const latest = latestRefs(store, record.log, filters, LIMITS.extractorMemories, nowMs);
  return [...new Set([...found.map((hit) => hit.record.ref), ...latest])]
    .flatMap((ref) => current(parts, records.load(ref) as MemoryRecord | undefined) ?? [])
    .filter((memory) => memory.content.subject === content.subject);
}

/** Undefined if the episode is gone, or has its facts. Call it inside one `store.read`. */
export function extractionOf(parts: FactParts, queued: QueuedEpisode): Extraction | undefined {
  const { records } = parts;
  const { workspace, id } = queued;
  const episode = current(parts, records.find(workspace, id, MEMORY));
  if (!episode || records.find(workspace, factId(workspace, id, 0), MEMORY)) return undefined;
  const { asked, answered } = turnOf(episode.content.text);
  // A turn cannot outdate what was learnt after it, nor a text that is too long to show whole.
  const offered = relatedTo(parts, episode, `${asked} ${answered}`, episode.content.at + LIMITS.stampLeadMs)
    .filter(({ content }) => content.text.length <= LIMITS.factChars)
    .slice(0, LIMITS.extractorMemories);
  return { queued, episode, offered };
}

export function questionOf({ episode: { content }, offered }: Extraction): Question {
  return {
    subject: content.subject,
    day: isoTime(content.at).slice(0, 10),
    turn: storable(turnOf(content.text)),
    known: offered.map((memory) => trimmed(memory.content.text, LIMITS.factChars)),
  };
}

function wordingOf(text: string): string {
  return text
    .toLowerCase()
    .replace(/\s+/g, " ")
    .replace(/[.!。] ?$/, "");
}

/** Stores the facts that are news, in one frame, and returns how many. Call it inside a write transaction. */
export function storeFacts(parts: FactParts, { queued, episode, offered }: Extraction, facts: readonly Fact[]): number {
  const { records, writer, clock } = parts;
  const { workspace, id, origin } = queued;
  // Anything may have been revised, replaced or forgotten while the model worked.
  const isAsShown = ({ record, content }: Current): boolean => {
    const now = current(parts, records.find(workspace, record.id, MEMORY))?.content;
    return now?.text === content.text && now.subject === content.subject && !(now.pin && !now.episode);
  };
  if (!isAsShown(episode) || records.find(workspace, factId(workspace, id, 0), MEMORY)) return 0;
  const replaceable = offered.map((memory): RecordId[] => (isAsShown(memory) ? [memory.record.id] : []));
  const { subject, at } = episode.content;
  const meta = { episode: id, ...(origin === "hook" && { project: subject }) };
  const said = new Set<string>();
  const drafts: Draft[] = [];
  for (const { text, replaces: places } of facts) {
    for (const { content } of relatedTo(parts, episode, text)) said.add(wordingOf(content.text));
    if (said.has(wordingOf(text))) continue;
    said.add(wordingOf(text));
    const replaces = places.flatMap((place) => replaceable[place] ?? []);
    const content = contentOf({ text, subject, at, meta, replaces }, clock.now());
    drafts.push(putMemory(factId(workspace, id, drafts.length), content));
  }
  const { agent, session } = episode.record;
  if (drafts.length > 0) writer.commitAll([{ author: { agent, workspace, session }, drafts }]);
  return drafts.length;
}
