import { MARK_LIMIT } from "../words/trace.js";
import type { Member } from "./pool.js";

/** Unrelated notes share words as often as chance has it, a lift of 1. Turns of a conversation have 3 or more. */
const LIFT_OF_A_LIST = 1.7;
const LIFT_OF_A_CONVERSATION = 3;
/** A session shows only a few pairs, so it starts from this much evidence that it is like the rest of the pool. */
const SESSION_PRIOR = 3;
/** The pool in turn starts from this much evidence that it is a list. */
const POOL_PRIOR = 1;

/** Indexed by mark, and all zeros between calls. */
const numbers = new Uint16Array(MARK_LIMIT);

/** Which words the members of a pool share, apart from the query's own, which they were chosen for. */
export class SharedWords {
  /** For each word, numbered from 1: the places in the pool of the members that hold it. */
  private readonly holders: number[][] = [[]];
  /** For each member: the numbers of its distinct words. */
  private readonly words: number[][];

  constructor(
    private readonly pool: readonly Member[],
    queryMarks: string,
  ) {
    const used: number[] = [];
    this.words = pool.map(({ trace: { marks } }, place) => {
      const words: number[] = [];
      // Most words have one holder, so a member's new words share this list until another holds them too.
      const alone = [place];
      for (let index = 0; index < marks.length; index++) {
        const mark = marks.charCodeAt(index);
        if (numbers[mark] === 0) {
          if (queryMarks.includes(marks.charAt(index))) continue;
          numbers[mark] = used.push(mark);
          this.holders.push(alone);
        } else if (this.holdersOf(numbers[mark] as number).at(-1) === place) continue;
        else this.addHolder(numbers[mark] as number, place);
        words.push(numbers[mark] as number);
      }
      return words;
    });
    for (const mark of used) numbers[mark] = 0;
  }

  /**
   * For each session, from 0 for a list of unrelated facts to 1 for a conversation: how much more its adjacent records
   * share words than two members of the pool would by chance. A rare word weighs as much as all uses of a common one.
   */
  coherence(): number[] {
    const sessions: { seen: number; expected: number }[] = [];
    for (const { place, thread, after } of this.pool) {
      const session = sessions[thread] ?? { seen: 0, expected: 0 };
      sessions[thread] = session;
      const next = after[0];
      if (!next) continue;
      for (const word of this.words[place] as number[]) {
        const holders = this.holdersOf(word);
        if (holders.length === 1) continue;
        session.expected += 1 / (this.pool.length - 1);
        if (holders.includes(next.place)) session.seen += 1 / (holders.length - 1);
      }
    }
    const total = (part: "seen" | "expected"): number =>
      sessions.reduce((sum, session) => sum + session[part], POOL_PRIOR);
    const poolLift = total("seen") / total("expected");
    return sessions.map(({ seen, expected }) => {
      const lift = (seen + SESSION_PRIOR * poolLift) / (expected + SESSION_PRIOR);
      return Math.max(0, Math.min(1, (lift - LIFT_OF_A_LIST) / (LIFT_OF_A_CONVERSATION - LIFT_OF_A_LIST)));
    });
  }

  /** For each member of the pool: how many rare words it shares with `model`, given their lengths. */
  likenessTo(model: Member): number[] {
    const modelWords = this.words[model.place] as number[];
    const shared = this.pool.map(() => 0);
    for (const holders of modelWords.map((word) => this.holdersOf(word))) {
      const rarity = Math.log(this.pool.length / holders.length);
      for (const place of holders) shared[place] = (shared[place] as number) + rarity;
    }
    return shared.map(
      (sum, place) => sum && sum / Math.sqrt((this.words[place] as number[]).length * modelWords.length),
    );
  }

  private addHolder(word: number, place: number): void {
    const holders = this.holdersOf(word);
    if (holders.length === 1) this.holders[word] = [...holders, place];
    else holders.push(place);
  }

  private holdersOf(word: number): number[] {
    return this.holders[word] as number[];
  }
}
