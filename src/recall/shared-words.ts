import type { Member } from "./pool.js";
import { HASH_RANGE } from "./trace.js";

/** Unrelated notes share words as often as chance has it, a lift of 1. Turns of a conversation have 3 or more. */
const LIFT_OF_A_LIST = 1.7;
const LIFT_OF_A_CONVERSATION = 3;
/** A session shows only a few pairs, so it starts from this much evidence that it is like the rest of the pool. */
const SESSION_PRIOR = 3;
/** The pool in turn starts from this much evidence that it is a list. */
const POOL_PRIOR = 1;

interface Sharing {
  seen: number;
  expected: number;
}

export const sessionKey = ({ log, session }: Member): string => `${log} ${session}`;

/** Which words the members of a pool share, apart from the query's own, which they were chosen for. */
export class SharedWords {
  private readonly holders = new Uint16Array(HASH_RANGE);
  private readonly marks = new Uint32Array(HASH_RANGE);
  private mark = 0;
  private readonly words = new Map<Member, number[]>();

  constructor(
    private readonly pool: readonly Member[],
    queryHashes: readonly number[],
  ) {
    for (const member of pool) {
      const words: number[] = [];
      this.markAll(queryHashes);
      for (const hash of member.trace.hashes) {
        if (this.marks[hash] === this.mark) continue;
        this.marks[hash] = this.mark;
        this.holders[hash] = this.holdersOf(hash) + 1;
        words.push(hash);
      }
      this.words.set(member, words);
    }
  }

  /**
   * For each session, from 0 for a list of unrelated facts to 1 for a conversation: how much more its adjacent records
   * share words than two members of the pool would by chance. A rare word weighs as much as all uses of a common one.
   */
  coherence(): Map<string, number> {
    const sessions = new Map<string, Sharing>();
    const all: Sharing = { seen: POOL_PRIOR, expected: POOL_PRIOR };
    for (const member of this.pool) {
      const key = sessionKey(member);
      const session = sessions.get(key) ?? { seen: 0, expected: 0 };
      sessions.set(key, session);
      const [next] = member.after;
      if (!next) continue;
      this.markAll(this.wordsOf(next));
      for (const hash of this.wordsOf(member)) {
        const others = this.holdersOf(hash) - 1;
        if (others > 0) session.expected += 1 / (this.pool.length - 1);
        if (this.marks[hash] === this.mark) session.seen += 1 / others;
      }
    }
    for (const { seen, expected } of sessions.values()) {
      all.seen += seen;
      all.expected += expected;
    }
    const coherenceOf = ({ seen, expected }: Sharing): number => {
      const lift = (seen + (SESSION_PRIOR * all.seen) / all.expected) / (expected + SESSION_PRIOR);
      return Math.max(0, Math.min(1, (lift - LIFT_OF_A_LIST) / (LIFT_OF_A_CONVERSATION - LIFT_OF_A_LIST)));
    };
    return new Map([...sessions].map(([key, sharing]) => [key, coherenceOf(sharing)]));
  }

  /** For each member of the pool, in order, how many rare words it shares with `model`, given their lengths. */
  likenessTo(model: Member): number[] {
    const modelWords = this.wordsOf(model);
    this.markAll(modelWords);
    return this.pool.map((member) => {
      const words = this.wordsOf(member);
      let shared = 0;
      for (const hash of words)
        if (this.marks[hash] === this.mark) shared += Math.log(this.pool.length / this.holdersOf(hash));
      return shared === 0 ? 0 : shared / Math.sqrt(words.length * modelWords.length);
    });
  }

  private wordsOf(member: Member): number[] {
    return this.words.get(member) as number[];
  }

  private holdersOf(hash: number): number {
    return this.holders[hash] as number;
  }

  private markAll(hashes: readonly number[]): void {
    this.mark++;
    for (const hash of hashes) this.marks[hash] = this.mark;
  }
}
