import { seeded } from "./labelled.js";

const VOCABULARY = 50_000;
const SYLLABLES =
  "ba ce di fo gu ha je ki lo mu na pe ri so tu va we xi yo zu bra cle dri flo gru pla sta tre con pro".split(" ");
const ENDINGS = ["", "", "", "", "s", "ed", "ing"];
const FILLERS = "the a of to and in is for on with that it was at by".split(" ");
const SESSION_SIZE = 20;

export interface Written {
  text: string;
  session: string;
  subject: string;
  at: number;
}

export interface Asked {
  query: string;
  /** The memory that the query's words were taken from. */
  text: string;
}

const OPENING = "what is the ";

/** A question's words without its stop words, for a program that would search for those too. */
export const keywordsOf = ({ query }: Asked): string => query.slice(OPENING.length, -1);

export const holds = (results: readonly { text: string }[], { text }: Asked): boolean =>
  results.some((result) => result.text === text);

/** The share of questions whose memory a recall must find. Five common words can fit other memories as well. */
export const FOUND_LEAST = 0.85;

/** Made-up words with the frequencies of real ones: by Zipf's law the commonest is in about one memory in six. */
export class Corpus {
  readonly memories: Written[] = [];
  private random = seeded(7);
  private readonly words = Array.from({ length: VOCABULARY }, (_, rank) => this.coin(rank));

  /** Another seed gives other memories in the same words. */
  constructor(seed?: number) {
    if (seed) this.random = seeded(seed);
  }

  /** Sessions have a topic, which gives a fifth of their words. */
  grow(count: number): Written[] {
    const added: Written[] = [];
    let topic: string[] = [];
    for (let number = this.memories.length; added.length < count; number++) {
      if (number % SESSION_SIZE === 0 || topic.length === 0) topic = Array.from({ length: 12 }, () => this.word());
      const words = Array.from({ length: 12 + Math.floor(30 * this.random()) }, () => {
        const kind = this.random();
        return kind < 0.4 ? this.pick(FILLERS) : (kind < 0.52 ? this.pick(topic) : this.word()) + this.pick(ENDINGS);
      });
      const session = `run-${Math.floor(number / SESSION_SIZE)}`;
      const subject = `service-${Math.floor(200 * this.random())}`;
      added.push({ text: `${words.join(" ")}.`, session, subject, at: Date.UTC(2025, 0) + number * 30_000 });
    }
    for (const memory of added) this.memories.push(memory);
    return added;
  }

  /** A question with five words of one memory. With `typo`, the longest has two letters swapped. */
  question(typo = false): Asked {
    const { text } = this.pick(this.memories);
    const own = [...new Set(text.slice(0, -1).split(" "))].filter((word) => !FILLERS.includes(word));
    const words = own
      .map((word) => ({ word, place: this.random() }))
      .sort((a, b) => a.place - b.place)
      .slice(0, 5)
      .map(({ word }) => word);
    const longest = words.toSorted((a, b) => b.length - a.length)[0];
    const typed = words.map((word) => (typo && word === longest ? word.replace(/^(...)(.)(.)/, "$1$3$2") : word));
    return { query: `${OPENING}${typed.join(" ")}?`, text };
  }

  private pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(items.length * this.random())] as Item;
  }

  private word(): string {
    const head = 10;
    return this.words[Math.floor(head * (VOCABULARY / head + 1) ** this.random()) - head] as string;
  }

  /** Common words are short. */
  private coin(rank: number): string {
    const syllables = rank < 300 ? 2 : rank < 10_000 ? 3 : 4;
    return Array.from({ length: syllables }, () => this.pick(SYLLABLES)).join("") + this.pick([..."nrtlmk"]);
  }
}
