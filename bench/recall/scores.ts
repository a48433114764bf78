import type { Question } from "./labelled.js";

export const DEPTH = 10;

/** Gives the `meta.ref` of each result, best first. */
export type Ranker = (question: Question) => string[] | Promise<string[]>;

export interface Outcome {
  question: Question;
  recall: number;
  ndcg: number;
  ms: number;
}

export const mean = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

export function percentile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
}

const gain = (places: readonly number[]): number => places.reduce((sum, place) => sum + 1 / Math.log2(place + 2), 0);

export async function ask(questions: readonly Question[], ranker: Ranker): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const question of questions) {
    const start = performance.now();
    const refs = (await ranker(question)).slice(0, DEPTH);
    const ms = performance.now() - start;
    const evidence = [...new Set(question.evidence)];
    const places = evidence.map((ref) => refs.indexOf(ref)).filter((place) => place >= 0);
    const ideal = gain([...evidence.keys()].slice(0, DEPTH));
    outcomes.push({ question, recall: places.length / evidence.length, ndcg: gain(places) / ideal, ms });
  }
  return outcomes;
}

/** One row of the report. */
export function summary(outcomes: readonly Outcome[]): Record<string, number> {
  const round = (value: number): number => Number(value.toFixed(3));
  const measures = (some: readonly Outcome[]): [number, number, number] => [
    round(mean(some.map(({ recall }) => recall))),
    round(mean(some.map(({ ndcg }) => ndcg))),
    Number(
      percentile(
        some.map(({ ms }) => ms),
        0.5,
      ).toFixed(2),
    ),
  ];
  const [recall, ndcg, medianMs] = measures(outcomes);
  return { questions: outcomes.length, "recall@10": recall, "nDCG@10": ndcg, "median ms": medianMs };
}

export function byCategory(outcomes: readonly Outcome[]): Record<string, Record<string, number>> {
  const names = [...new Set(outcomes.map(({ question }) => String(question.category)))].sort();
  return Object.fromEntries(
    names.map((name) => [name, summary(outcomes.filter(({ question }) => String(question.category) === name))]),
  );
}
