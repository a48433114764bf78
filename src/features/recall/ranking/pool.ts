import { type Candidate, REACH, type Scope } from "../index/scope.js";

/** A candidate among its neighbours, nearest first. One that is out of scope or not in the pool is undefined. */
export interface Member extends Candidate {
  /** Its index in the pool. */
  place: number;
  /** Its session's number in the pool, from 0. */
  thread: number;
  /** Whether the query found it, and not only a record beside it. */
  isHit: boolean;
  before: (Member | undefined)[];
  after: (Member | undefined)[];
}

/** The hits, and the records around those that are `leading`. Its order follows theirs, and so is the same on every node. */
export function poolOf(hits: readonly Candidate[], leading: readonly Candidate[], scope: Scope): Member[] {
  const members = new Map<number, Member>();
  const threads = new Map<string, number>();
  const admit = (
    { ref, log, id, kind, session, subject, at, changedAt, born, isNamed, trace }: Candidate,
    isHit: boolean,
  ): void => {
    if (members.has(ref)) return;
    const key = `${log} ${session}`;
    const thread = threads.get(key) ?? threads.size;
    threads.set(key, thread);
    members.set(ref, {
      ref,
      log,
      id,
      kind,
      session,
      subject,
      at,
      changedAt,
      born,
      isNamed,
      trace,
      place: members.size,
      thread,
      isHit,
      before: [],
      after: [],
    });
  };
  for (const hit of hits) admit(hit, true);
  const runs = scope.runsAround(leading.map(({ ref }) => ref));
  const others = new Set<number>();
  for (const run of runs) for (const ref of run) if (ref !== undefined && !members.has(ref)) others.add(ref);
  for (const neighbour of scope.candidates([...others])) admit(neighbour, false);

  for (const run of runs) {
    const line = run.map((ref) => (ref === undefined ? undefined : members.get(ref)));
    line.forEach((member, place) => {
      for (let step = 1; member && step <= REACH; step++) {
        member.before[step - 1] ??= place >= step ? line[place - step] : undefined;
        member.after[step - 1] ??= line[place + step];
      }
    });
  }
  return [...members.values()];
}
