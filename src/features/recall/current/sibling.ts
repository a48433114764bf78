// A later note can look like an earlier one and be about something else: "Staging backups are now kept for 3 days"
// leaves "Production backups are kept for 35 days" standing. It is a sibling, and not a successor.
import { termsOf } from "../words/terms.js";
import type { Note, Topic, Word } from "./note.js";

/** How many words a name may have before the noun that it qualifies. */
const REACH = 3;

/** Places and states in which a thing is not the real one. What holds there leaves the real one's facts standing. */
const SIDELINES = termsOf(
  "staging sandbox lab canary preview demo prototype spike trial experiment toy proposal rfc draft",
).words;

const MAIN_LINES = termsOf("production prod everywhere").words;

/** Whether `other` has a word of its own where `note` has the one at `place`. */
function hasRival(note: Note, place: number, other: Note): boolean {
  const [own, others] = [note.words(), other.words()];
  const isNew = (word: Word | undefined): boolean => word !== undefined && !note.terms.has(word.term);
  const { lead } = own[place] as Word;
  // It qualifies the next word that both have: "staging backups", "production backups".
  const following = own.slice(place + 1, place + 1 + REACH);
  const next = following.findIndex(({ term }) => other.terms.has(term));
  if (next >= 0 && following.slice(0, next + 1).every((word) => word.lead === "")) {
    const at = others.findIndex(({ term }) => term === following[next]?.term);
    if (others[at]?.lead === "" && isNew(others[at - 1])) return true;
  }
  // Or it follows the same word and preposition: "timeout on Windows", "timeout on Linux".
  const before = own[place - 1]?.term;
  const isQualifier = lead !== "" && lead !== ".";
  return isQualifier && others.some((word, at) => word.lead === lead && isNew(word) && others[at - 1]?.term === before);
}

/** True if one of the words that say what `note` is about has given way to another in `other`. */
function departs(note: Note, other: Note, topic: Topic): boolean {
  const label = termsOf(note.subject).words.filter((term) => topic.has(term) && !note.terms.has(term));
  const isOtherSubject =
    label.length > 0 && label.every((term) => !other.terms.has(term) && !termsOf(other.subject).words.includes(term));
  return (
    isOtherSubject ||
    note.words().some(({ term }, place) => topic.has(term) && !other.terms.has(term) && hasRival(note, place, other))
  );
}

export function areSiblings(earlier: Note, later: Note, topic: Topic): boolean {
  if (earlier.subject !== later.subject && earlier.leansOnSubject && later.leansOnSubject) return true;
  const isAside =
    !MAIN_LINES.some((term) => later.terms.has(term)) &&
    SIDELINES.some((term) => later.terms.has(term) && !earlier.terms.has(term) && !topic.has(term));
  return isAside || departs(earlier, later, topic) || departs(later, earlier, topic);
}
