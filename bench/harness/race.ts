import { setTimeout as pause } from "node:timers/promises";
import { mean, percentile } from "../recall/scores.js";

/** How right an answer was, from 0 to 1. */
export type Right = number | boolean;

export interface Contender<Input> {
  run(input: Input): Right | Promise<Right>;
  /** Runs before each turn and its rest, and is not timed. */
  before?(): unknown;
  /** Runs after each turn, and is not timed. */
  after?(): unknown;
  /** A slow contender takes part in only one round of this many. */
  every?: number;
  /** The mean rightness under which the race fails. Default: 1. */
  least?: number;
}

export interface Timing {
  median: number;
  p99: number;
  samples: number;
  right: number;
}

export interface Course<Input> {
  rounds: number;
  /** Rounds before the first that counts. Default: a third as many. */
  warmUp?: number;
  /** A pause before each turn, in which what the last contender left running in the background can end. */
  restMs?: number;
  /** Makes a round's input, which every contender gets. */
  next?(): Input;
}

export function timingOf(ms: readonly number[], right = 1): Timing {
  return { median: percentile(ms, 0.5), p99: percentile(ms, 0.99), samples: ms.length, right };
}

/** Times contenders in turns, so that all meet the same load. The order reverses each round. */
export async function race<Name extends string, Input = undefined>(
  { rounds, warmUp = Math.ceil(rounds / 3), restMs, next }: Course<Input>,
  contenders: Record<Name, Contender<Input>>,
): Promise<Record<Name, Timing>> {
  const sides = Object.entries<Contender<Input>>(contenders).map(([name, contender]) => ({
    name,
    contender,
    ms: [] as number[],
    right: [] as number[],
  }));
  for (let round = -warmUp; round < rounds; round++) {
    const input = next?.() as Input;
    for (const { contender, ms, right } of round % 2 === 0 ? sides : sides.toReversed()) {
      if (round !== -warmUp && round % (contender.every ?? 1) !== 0) continue;
      await contender.before?.();
      if (restMs) await pause(restMs);
      const start = performance.now();
      const answer = await contender.run(input);
      const took = performance.now() - start;
      await contender.after?.();
      if (round < 0) continue;
      ms.push(took);
      right.push(Number(answer));
    }
  }
  const timings = sides.map(({ name, contender, ms, right }) => {
    const share = mean(right);
    if (!(share >= (contender.least ?? 1))) throw new Error(`Only ${share} of the answers of "${name}" were right.`);
    return [name, timingOf(ms, share)];
  });
  return Object.fromEntries(timings);
}
