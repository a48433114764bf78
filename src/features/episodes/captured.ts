import { LIMITS } from "../../limits.js";
import { derivedRecordId } from "../../log/ids.js";
import type { Author, RecordId } from "../../names.js";
import type { Version } from "../../records/model.js";
import { Replacements } from "../../records/replacements.js";
import type { Step, Writing } from "../../records/step.js";
import { forgetDraft } from "../memory/forget.js";
import { MEMORY } from "../memory/kinds.js";
import type { MemoryRecord, NewMemory } from "../memory/memory.js";
import { contentOf, putMemory } from "../memory/remember.js";
import { episodeOf } from "./episode.js";
import { byTurn, type Message, turnFrom } from "./messages.js";
import { turnOf } from "./turn.js";

export interface CapturedTurn {
  id: RecordId;
  memory: NewMemory;
  /** The ids that it had if it was captured before its last messages were written. */
  unfinishedIds(): RecordId[];
}

/**
 * The episodes of a conversation. Unlike a hook's, their ids follow from the subject too: an application may use one
 * session for all its users, and two of them may say the same.
 */
export function capturedTurns(
  author: Author,
  subject: string,
  messages: readonly Message[],
  at: number | undefined,
): CapturedTurn[] {
  const memoryOf = (said: readonly Message[]): NewMemory | undefined =>
    episodeOf(author, subject, turnFrom(said), { at })?.memory;
  const questions: string[] = [];
  const idOf = ({ text }: NewMemory, place: number): RecordId => {
    const { asked } = turnOf(text);
    const repeat = questions.slice(0, place).filter((earlier) => earlier === asked).length;
    return derivedRecordId(MEMORY, author.workspace, "", "captured", subject, author.session, text, String(repeat));
  };
  return byTurn(messages).flatMap((said) => {
    const memory = memoryOf(said);
    if (!memory) return [];
    const place = questions.push(turnOf(memory.text).asked) - 1;
    const unfinishedIds = (): RecordId[] =>
      [...said.keys()]
        .slice(-LIMITS.captureUnfinished)
        .flatMap((count) => memoryOf(said.slice(0, count)) ?? [])
        .map((unfinished) => idOf(unfinished, place));
    return { id: idOf(memory, place), memory, unfinishedIds };
  });
}

/**
 * A turn that has grown takes the place of what was stored of it, unless someone forgot that. The shorter one is
 * forgotten, since one that was only replaced would return when the whole turn is forgotten.
 */
export function planCapture({ store, records, workspace, nowMs }: Writing, turns: readonly CapturedTurn[]): Step[] {
  const find = (id: RecordId): MemoryRecord | undefined => records.find(workspace, id, MEMORY);
  const repeatOf = (record: MemoryRecord): Step => record.shown ?? (records.history(record)[0] as Version);
  // Only the turn that was last in an earlier call can have grown, and that is the first new one.
  let mayHaveGrown = true;
  return turns.flatMap(({ id, memory, unfinishedIds }) => {
    const stored = find(id);
    if (stored) return repeatOf(stored);
    const shorter = mayHaveGrown ? unfinishedIds().map(find).findLast(Boolean) : undefined;
    // One that has grown before may grow another way, as when an answer is made again.
    if (shorter?.forgotten && new Replacements(store, nowMs).claimsOn(shorter.ref).length === 0)
      return repeatOf(shorter);
    mayHaveGrown = false;
    const put = putMemory(id, contentOf({ ...memory, replaces: shorter ? [shorter.id] : [] }, nowMs));
    return shorter?.forgotten === false ? [put, forgetDraft(shorter)] : put;
  });
}
