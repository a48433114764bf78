// What the voters have promised, kept from the holders' answers alone, and what may excuse a breach of it.
import type { Machine } from "./machine.js";
import type { World } from "./world.js";

/** A call that was answered with a lease, or with a confirmed finish. `began` and `ended` count the model's events. */
export interface Grant {
  call: string;
  task: string;
  holder: string;
  machine: Machine;
  began: number;
  ended: number;
  fence?: number;
  /** In true time: from the answer until the lease runs out, or its holder asks to release it. */
  fromMs?: number;
  untilMs?: number;
  result?: string;
}

/** One of the stated limits, met at some moment. */
interface Excuse {
  kind: "clock" | "sole voter restored" | "silent copy" | "clone" | "force";
  at: number;
  machine?: Machine;
  isForward?: boolean;
}

export class Claims {
  tasks: string[] = [];
  readonly leases: Grant[] = [];
  readonly finishes: Grant[] = [];
  /** Every set of voters that the fleet began with, or that was asked for. */
  readonly sets: Machine[][] = [];
  readonly excuses: Excuse[] = [];
  private events = 0;

  constructor(private readonly world: World) {}

  next() {
    return ++this.events;
  }

  excuse(kind: Excuse["kind"], machine?: Machine, isForward?: boolean) {
    this.excuses.push({ kind, machine, isForward, at: this.next() });
  }

  /** An announced restore excuses something only on a sole voter, which has nobody to copy from. */
  restored(machine: Machine, isAnnounced: boolean) {
    if (!this.mayVote(machine)) return;
    this.world.note(isAnnounced ? "voter restored" : "voter silently replaced", machine.name);
    if (!isAnnounced) this.excuse("silent copy", machine);
    else if (this.sets.some((set) => set.length === 1 && set[0].key === machine.key))
      this.excuse("sole voter restored", machine);
  }

  mayVote(machine: Machine) {
    return this.sets.flat().some(({ key }) => key === machine.key);
  }

  /** Whether the voters may have forgotten `a` by the time of `b`, or have split in two. */
  isForgotten(a: Grant, b: Grant, kinds: Excuse["kind"][] = ["sole voter restored", "silent copy", "clone", "force"]) {
    return this.excuses.some(({ kind, at, machine }) => {
      if (!kinds.includes(kind) || at > Math.max(a.ended, b.ended)) return false;
      if (kind === "clone") return this.mayVote(machine);
      // A voter that has forgotten a change of voters goes on voting in the old set.
      return kind === "force" || this.sets.length > 1 || at > Math.min(a.began, b.began);
    });
  }

  /** A lease is cut short by a voter's clock that jumps ahead, and is stretched by its holder's that jumps at all. */
  private isMistimed(a: Grant, b: Grant) {
    return this.excuses.some(
      ({ kind, at, machine, isForward }) =>
        kind === "clock" &&
        at > Math.min(a.began, b.began) &&
        at < Math.max(a.ended, b.ended) &&
        ((isForward && this.mayVote(machine)) || [a, b].some((one) => one.machine === machine && at < one.ended)),
    );
  }

  private breach(isExcused: boolean, a: Grant, b: Grant, what: string) {
    const nameOf = ({ call, holder, fence, result }: Grant) => `${call} by ${holder} (${fence ?? result})`;
    if (isExcused) this.world.note("breach within the stated limits", what);
    else this.world.violate(`${what}: ${nameOf(a)}, then ${nameOf(b)}, on ${a.task}`);
  }

  addLease(b: Grant) {
    const earlier = this.leases.filter(({ task }) => task === b.task);
    const isSame = (a: Grant) => a.holder === b.holder && a.fence === b.fence;
    // A voter that has forgotten a claim lets both it and the one before it renew.
    const sinceClaim = (lease: Grant) => ({
      ...lease,
      began: (earlier.find(({ holder, fence }) => holder === lease.holder && fence === lease.fence) ?? lease).began,
    });
    for (const a of earlier.filter((one) => !isSame(one))) {
      if (b.call === "taskClaim" && a.ended < b.began && b.fence <= a.fence) {
        // Where the voters have forgotten, the clocks still keep a new fence rising.
        const isUnaided = earlier.some(isSame) || this.excuses.some(({ kind }) => kind === "clock");
        this.breach(isUnaided && this.isForgotten(a, b), a, b, "a fence did not rise");
      }
      if (a.holder !== b.holder && a.fence === b.fence)
        this.breach(this.isForgotten(a, b), a, b, "two holders share a fence");
      if (a.holder !== b.holder && b.fromMs < Math.min(a.untilMs, b.untilMs)) {
        // A sole voter that is restored waits out the leases of its own set.
        const mayForget = this.sets.length > 1 ? undefined : (["silent copy", "clone", "force"] as Excuse["kind"][]);
        const isForgotten = this.isForgotten(sinceClaim(a), sinceClaim(b), mayForget);
        this.breach(this.isMistimed(a, b) || isForgotten, a, b, "two leases overlap");
      }
    }
    if (b.call === "taskClaim" && earlier.length > 0 && earlier.at(-1).holder !== b.holder)
      this.world.note("task went to another holder");
    for (const a of this.finishes)
      if (a.task === b.task && a.ended < b.began)
        this.breach(this.isForgotten(a, b), a, b, "a finished task was leased again");
    this.leases.push(b);
  }

  addFinish(b: Grant) {
    for (const a of this.finishes)
      if (a.task === b.task && a.result !== b.result)
        this.breach(this.isForgotten(a, b), a, b, "a task has two confirmed finishes");
    this.finishes.push(b);
  }
}
