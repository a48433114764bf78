import { type Candidate, REACH, type Scope } from "./scope.js";
import { byId } from "./shortlist.js";

/** A candidate among its neighbours. A neighbour that is out of scope, or too far from any hit, is undefined. */
export interface Member extends Candidate {
  /** Whether the query found it, and not only a record beside it. */
  isHit: boolean;
  before: (Member | undefined)[];
  after: (Member | undefined)[];
}

/** The hits and the records around them, in order of id, so that sums over the pool are the same on every node. */
export function poolOf(hits: readonly Candidate[], scope: Scope): Member[] {
  const members = new Map<number, Member>();
  const admit = ({ ref, log, id, kind, session, subject, at, trace }: Candidate, isHit: boolean): void => {
    members.set(ref, { ref, log, id, kind, session, subject, at, trace, isHit, before: [], after: [] });
  };
  for (const hit of hits) admit(hit, true);
  const refs = [...members.keys()];
  const runs = scope
    .surroundings(refs)
    .map(({ before, after }, place) => [...before.reverse(), refs[place] as number, ...after]);
  const others = new Set(runs.flat().filter((ref) => !members.has(ref)));
  for (const neighbour of scope.candidates([...others])) admit(neighbour, false);

  for (const run of runs) {
    const line = run.map((ref) => members.get(ref));
    line.forEach((member, place) => {
      for (let step = 0; member && step < REACH; step++) {
        member.before[step] ??= line[place - step - 1];
        member.after[step] ??= line[place + step + 1];
      }
    });
  }
  return [...members.values()].sort(byId);
}
