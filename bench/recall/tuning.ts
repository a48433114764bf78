import { WEIGHTS, type Weights } from "../../src/features/recall/ranking/weights.js";
import type { Question } from "./labelled.js";
import { ask, mean, type Outcome, type Ranker } from "./scores.js";

const GRID = [0.3, 0.6, 1];

/** Signals that are promises and not matters of fit, and those that need vectors or decisions. */
const FIXED: readonly string[] = [
  "typo",
  "exact",
  "duplicate",
  "superseded",
  "meaning",
  "meaningInTalk",
  "guess",
  "stopWord",
  "negation",
  "compared",
];

export interface Fold {
  heldOut: string;
  weights: Weights;
  outcomes: Outcome[];
}

/** For each workspace: starts with the signals off, fits each in turn on the other workspaces, and scores this one. */
export async function leaveOneOut(
  questions: readonly Question[],
  rankerWith: (weights: Weights) => Ranker,
): Promise<Fold[]> {
  const names = (Object.keys(WEIGHTS) as (keyof Weights)[]).filter((name) => !FIXED.includes(name));
  const known = new Map<string, Outcome[]>();
  const outcomesWith = async (weights: Weights): Promise<Outcome[]> => {
    const key = JSON.stringify(weights);
    const outcomes = known.get(key) ?? (await ask(questions, rankerWith(weights)));
    known.set(key, outcomes);
    return outcomes;
  };
  const folds: Fold[] = [];
  for (const heldOut of new Set(questions.map(({ workspace }) => workspace))) {
    const fit = async (weights: Weights): Promise<number> => {
      const others = (await outcomesWith(weights)).filter(({ question }) => question.workspace !== heldOut);
      return mean(others.map(({ recall, ndcg }) => recall + ndcg));
    };
    let weights: Weights = { ...WEIGHTS, ...Object.fromEntries(names.map((name) => [name, 0])) };
    for (const name of names) {
      for (const value of GRID) {
        const tried = { ...weights, [name]: value };
        if ((await fit(tried)) > (await fit(weights))) weights = tried;
      }
    }
    folds.push({
      heldOut,
      weights,
      outcomes: (await outcomesWith(weights)).filter(({ question }) => question.workspace === heldOut),
    });
  }
  return folds;
}
