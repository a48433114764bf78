import { readFileSync } from "node:fs";
import { join } from "node:path";

export interface Note {
  workspace: string;
  agent: string;
  session: string;
  subject: string;
  at?: string;
  text: string;
  meta: { ref: string };
}

export interface Question {
  workspace: string;
  query: string;
  /** The `meta.ref` of each note that answers it. */
  evidence: string[];
  /** Those that it made outdated. */
  stale?: string[];
  category: string | number;
}

export interface Labelled {
  notes: Note[];
  questions: Question[];
  /** The questions that no note answers. */
  unanswered: Question[];
}

export function readLabelled(dir: string): Labelled {
  const lines = <Line>(name: string): Line[] =>
    readFileSync(join(dir, name), "utf8")
      .split("\n")
      .filter((line) => line.trim())
      .map((line) => JSON.parse(line));
  const all = lines<Question>("questions.jsonl");
  return {
    notes: lines("memories.jsonl"),
    questions: all.filter(({ evidence }) => evidence.length > 0),
    unanswered: all.filter(({ evidence }) => evidence.length === 0),
  };
}

/** Numbers from 0 to 1, the same on every run. */
export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

/** The same notes and sessions, with the notes of each workspace shuffled among its sessions. */
export function dealt(notes: readonly Note[]): Note[] {
  const random = seeded(1);
  return [...new Set(notes.map(({ workspace }) => workspace))].flatMap((name) => {
    const own = notes.filter(({ workspace }) => workspace === name);
    const shuffled = own.map((note) => ({ note, place: random() })).sort((a, b) => a.place - b.place);
    return shuffled.map(({ note }, place) => ({ ...note, session: (own[place] as Note).session }));
  });
}
