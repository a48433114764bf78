import type { Candidate } from "../index/scope.js";
import { SIGNS } from "../ranking/weights.js";
import type { Note, Topic } from "./note.js";
import { areSiblings } from "./sibling.js";

function shareIn(terms: readonly string[], other: Note): number {
  let held = 0;
  for (const term of terms) if (other.terms.has(term)) held++;
  return held === 0 ? 0 : held / terms.length;
}

export interface Pair {
  earlier: Note;
  later: Note;
  /** Of their vectors, if they have any. */
  likeness: number | undefined;
}

/** How much the later note looks like news of what the earlier one says, whatever was asked. A copy has 1 or more. */
export function resemblance({ earlier, later, likeness = 0 }: Pair): number {
  const wording = Math.sqrt(shareIn(earlier.wording, later) * shareIn(later.wording, earlier));
  // That something else has left Postmark says nothing of what still uses it.
  const isSameMover = later.mover.length === 0 || shareIn(later.mover, earlier) > 0;
  const namesOld = isSameMover && later.leaves.some((name) => shareIn(name, earlier) === 1);
  return (
    Math.max(wording, likeness) +
    (later.announces ? SIGNS.announces : later.narrates && !earlier.narrates ? SIGNS.narrates : 0) +
    (namesOld ? SIGNS.namesOld : 0) +
    (earlier.subject === later.subject ? SIGNS.sameSubject : 0)
  );
}

/** Whether the later note seems to state anew what the earlier one says about `topic`. */
export function follows(pair: Pair, topic: Topic, enough = SIGNS.enough): boolean {
  const { earlier, later } = pair;
  if (later.keepsOld) return false;
  let [asked, kept] = [0, 0];
  for (const [term, weight] of topic) {
    if (earlier.terms.has(term)) asked += weight;
    if (earlier.terms.has(term) && later.terms.has(term)) kept += weight;
  }
  const onTopic = asked === 0 ? 0 : kept / asked;
  return resemblance(pair) + SIGNS.onTopic * onTopic >= enough && !areSiblings(earlier, later, topic);
}

/** True if `later` is so only by a revision, such as a mended typo, of a note that `earlier` had announced a change to. */
export function isOnlyEdited(pair: Pair, earlier: Candidate, later: Candidate): boolean {
  return later.at < earlier.at && pair.earlier.announces && !pair.later.announces;
}
