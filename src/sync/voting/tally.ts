// A claimant's rules: what the voters' answers come to. They do no I/O.
import type { Fingerprint, RecordId } from "../../names.js";
import type { Answer, Taken } from "./ballots.js";
import { majorityOf } from "./standing.js";

/** `refused`: no majority can say yes. `split`: a majority answered, and did not settle it. */
export type Outcome = "agreed" | "refused" | "split" | "unreachable";

/** One ballot's answers. Every voter has one: those that were not heard abstain. */
export interface Tally {
  outcome: Outcome;
  answers: Answer[];
}

export function saying(answers: readonly Answer[], says: Answer["says"]): Answer[] {
  return answers.filter((answer) => answer.says === says);
}

export function outcomeOf(answers: readonly Answer[], size: number): Outcome {
  const [yes, no, need] = [saying(answers, "yes").length, saying(answers, "no").length, majorityOf(size)];
  if (yes >= need) return "agreed";
  if (no > size - need) return "refused";
  return yes + no >= need ? "split" : "unreachable";
}

/** Whether further answers are not worth waiting for. */
export function isSettled(answers: readonly Answer[], need: number): boolean {
  return saying(answers, "yes").length >= need || saying(answers, "no").length >= need;
}

export function nodesOf(answers: readonly Answer[]): Fingerprint[] {
  return answers.map(({ node }) => node);
}

/** Above all that are known, and no lower than the clock, so that fences rise even after a restore. */
export function nextFence(nowMs: number, ...known: number[]): number {
  return Math.max(Math.floor(nowMs), ...known.map((fence) => fence + 1), 1);
}

export function highestIn(answers: readonly Answer[]): number {
  return Math.max(0, ...answers.map(({ highest = 0 }) => highest));
}

export interface Obstacle extends Taken {
  /** False for a lease that may be only another claimant's attempt, soon to be withdrawn. */
  isCertain: boolean;
}

/** What the voters say stands in the way of a task. One that knows of a finish is enough. */
export function obstacleIn(answers: readonly Answer[], task: RecordId): Obstacle | undefined {
  const reports = answers.flatMap(({ taken = [] }) => taken.filter((one) => one.task === task));
  if (reports.some(({ lease }) => !lease)) return { task, isCertain: true };
  const nameOf = ({ lease }: Taken): string => JSON.stringify([lease?.fence, lease?.holder]);
  const support = (report: Taken): number => reports.filter((other) => nameOf(other) === nameOf(report)).length;
  const [most] = reports.sort((a, b) => support(b) - support(a) || (b.lease?.leftMs ?? 0) - (a.lease?.leftMs ?? 0));
  return most && { ...most, isCertain: support(most) >= majorityOf(answers.length) };
}
