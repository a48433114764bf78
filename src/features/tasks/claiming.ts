// Getting a lease from the voters. What their answers come to is in sync/voting/tally.ts.
import { jittered, sleep } from "../../clock.js";
import { FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { type RecordId, shortId } from "../../names.js";
import type { Idempotency } from "../../records/writer.js";
import type { Store } from "../../store/store.js";
import type { Answer } from "../../sync/voting/ballots.js";
import { highestIn, nextFence, nodesOf, type Obstacle, obstacleIn, saying } from "../../sync/voting/tally.js";
import { noMajority, type Voting } from "../../sync/voting/voting.js";
import { Dependencies } from "./dependencies.js";
import { type Holding, holderText } from "./holding.js";
import { heardOf, isOverdue, leaseOf, noteLeases, refreshLeases } from "./leases.js";
import { type Queued, readyTasks, type Wanted } from "./queue.js";
import { putStep, stepsUpTo, type Task, taskClosed } from "./task.js";

export interface Claimed {
  id: RecordId;
  fence: number;
  expiresAt: number;
}

export interface Terms {
  leaseMs: number | undefined;
  idempotency: Idempotency | undefined;
  /** The workspace is in a vault, which has no voters. */
  thisNode: boolean;
}

/** What one process's claimants know of each other, so that they do not all ask for the same task. */
interface Rivalry {
  asking: Map<RecordId, Promise<unknown>>;
  /** When one of them last found its first choice taken. */
  metAt: number;
}

const rivalries = new WeakMap<Store, Rivalry>();

/** Thrown under the write lock, when the log has moved on while the voters were asked. */
const OVERTAKEN = Symbol("overtaken");

export class Claimant {
  private readonly rivalry: Rivalry;
  private highest = 0;

  constructor(
    private readonly holding: Holding,
    private readonly voting: Voting,
    private readonly terms: Terms,
  ) {
    const { store } = holding.call.parts;
    this.rivalry = rivalries.get(store) ?? { asking: new Map(), metAt: -Infinity };
    rivalries.set(store, this.rivalry);
  }

  /** A holder that asks again gets the lease that it has. */
  async claim(id: RecordId): Promise<Claimed> {
    const { holding } = this;
    const { parts, caller } = holding.call;
    let obstacle: Obstacle | undefined;
    for (let tries = 0; tries < LIMITS.claimTries; tries++) {
      while (this.rivalry.asking.has(id)) await this.rivalry.asking.get(id);
      const task = holding.read(id);
      const again = task.claim && holding.isOwn(task.claim.version) && (await this.again(task));
      if (again) return again;
      this.requireReady(task);
      obstacle = this.unvotedLease(task) ?? obstacle;
      if (obstacle?.isCertain) break;
      this.highest = Math.max(this.highest, task.highestFence);
      const attempt = await this.attempt([id], true);
      if ("fence" in attempt) return attempt;
      obstacle = obstacleIn(attempt, id) ?? obstacle;
      if (obstacle && !obstacle.lease) {
        if (!caller.local) await parts.replication.catchUp([holding.author.workspace]);
        throw taskClosed(id, holding.read(id).closes[0]);
      }
      if (obstacle?.isCertain || (obstacle && obstacle.lease?.fence === holding.read(id).claim?.fence)) break;
      await this.backOff(tries);
    }
    const holder = obstacle?.lease ? holding.describe(obstacle.lease.holder) : null;
    const seconds = Math.ceil((obstacle?.lease?.leftMs ?? 0) / 1000);
    const cause = holder
      ? `is held by ${holderText(holder)}, for ${seconds} s more unless renewed`
      : "is being claimed by others";
    const hint = { text: "Take another with `fleetmem task claim`.", tool: "Do not work on it. Claim another task." };
    throw new FleetmemError("already_claimed", `The task ${shortId(id)} ${cause}.`, hint, { id, holder });
  }

  /** The most urgent ready task. Undefined if there is none, even after a catch-up. */
  async claimAny(wanted: Wanted): Promise<Claimed | undefined> {
    const { parts, caller } = this.holding.call;
    const { workspace } = this.holding.author;
    const misses = new Map<RecordId, number>();
    let isCaughtUp = caller.local === true;
    await refreshLeases(parts, workspace, caller);
    for (let tries = 0; ; tries++) {
      const choices = await this.choose(wanted, misses);
      // Many misses mean that this copy is behind.
      if (!isCaughtUp && (choices.length === 0 || tries === LIMITS.claimTries / 2)) {
        isCaughtUp = true;
        await parts.replication.catchUp([workspace]);
        await refreshLeases(parts, workspace, caller);
        continue;
      }
      if (choices.length === 0) return undefined;
      const attempt = await this.attempt(choices, false);
      if ("fence" in attempt) return attempt;
      const obstacles = choices.map((id) => obstacleIn(attempt, id));
      for (const [index, id] of choices.entries()) {
        const obstacle = obstacles[index];
        misses.set(id, obstacle?.isCertain ? Infinity : (misses.get(id) ?? 0) + 1);
        if (obstacle?.isCertain) await this.noteHeld(obstacle);
      }
      if (obstacles.some((obstacle) => obstacle && !obstacle.isCertain)) await this.backOff(Math.min(tries, 4));
    }
  }

  /** Undefined if the lease is lost, and the task must be claimed anew. */
  async again(task: Task): Promise<Claimed | undefined> {
    try {
      return { id: task.id, ...(await this.holding.renew(task, this.terms.leaseMs)) };
    } catch (error) {
      if (error instanceof FleetmemError && error.code === "lease_lost") return undefined;
      throw error;
    }
  }

  /** A running lease that only the log tells of: this node's voters are not those that granted it. */
  private unvotedLease(task: Task): Obstacle | undefined {
    const { store, clock, key } = this.holding.call.parts;
    const [{ claim }, lease, nowMs] = [task, leaseOf(store, task), clock.now()];
    if (!claim || !lease || lease.lapsed || isOverdue(lease, nowMs)) return undefined;
    const { signer: node, agent, session } = claim.version;
    if (node === key.fingerprint || !(claim.alone || this.isAlone())) return undefined;
    const held = { holder: { node, agent, session }, fence: claim.fence, leftMs: lease.expiresAt - nowMs };
    return { task: task.id, lease: held, isCertain: true };
  }

  private isAlone(): boolean {
    return this.voting.parts.isOwnVoter(this.holding.author.workspace);
  }

  private requireReady(found: Task): void {
    const { id, task, closes } = found;
    const { reader, author } = this.holding;
    if (closes[0]) throw taskClosed(id, closes[0]);
    if ((task.for ?? author.agent) !== author.agent) {
      const message = `The task ${shortId(id)} is for ${task.for}, not for ${author.agent}.`;
      throw new FleetmemError("forbidden", message, "Claim another task.");
    }
    const dependencies = new Dependencies(reader);
    const pending = dependencies.pending(found);
    if (pending.length === 0) return;
    const blocked = dependencies.obstacleOf(found);
    const cause = blocked ?? `It waits for ${pending.map(shortId).join(", ")}.`;
    const hint = blocked ? "Cancel it, or add it again after a task that can be done." : "Finish those first.";
    throw new FleetmemError("invalid_input", `The task ${shortId(id)} is not ready. ${cause}`, hint, {
      id,
      after: pending,
    });
  }

  /** A sole voter picks the first free one of several. Several voters would each pick their own, so they get one. */
  private async choose(wanted: Wanted, misses: ReadonlyMap<RecordId, number>): Promise<RecordId[]> {
    const { reader, call, author } = this.holding;
    const { store, clock, random } = call.parts;
    const { asking, metAt } = this.rivalry;
    const isSole = await this.voting.hasSoleVoter(author.workspace);
    const isContended = Math.abs(clock.now() - metAt) < LIMITS.contentionMs;
    const count = isContended ? LIMITS.claimChoices : 1;
    const isFree = ({ id }: Queued): boolean => !asking.has(id) && (misses.get(id) ?? 0) < LIMITS.claimTries / 2;
    const ready = store
      .read(() => readyTasks(reader, wanted, count + misses.size + asking.size))
      .filter(isFree)
      .slice(0, count);
    if (isSole) return ready.map(({ id }) => id);
    const equals = ready.filter(({ rank }) => rank === ready[0]?.rank);
    return equals.length > 1
      ? [(equals[random(1).readUInt8() % equals.length] as Queued).id]
      : equals.map(({ id }) => id);
  }

  private attempt(tasks: RecordId[], again: boolean): Promise<Claimed | Answer[]> {
    const { asking } = this.rivalry;
    const first = tasks[0] as RecordId;
    const attempt = this.propose(tasks, again).finally(() => asking.get(first) === ended && asking.delete(first));
    const ended = attempt.catch(() => {});
    asking.set(first, ended);
    return attempt;
  }

  /** Proposes one fence to all voters. If that falls short, it withdraws, and returns their answers. */
  private async propose(tasks: RecordId[], again: boolean): Promise<Claimed | Answer[]> {
    const { holding, voting } = this;
    const { parts, caller } = holding.call;
    const { leaseMs = LIMITS.taskLeaseMs } = this.terms;
    // Counted from before any voter hears of it, so that the holder's lease ends first.
    const nowMs = parts.clock.now();
    const [fence, attempt] = [nextFence(nowMs, this.highest), parts.random(16).toString("hex")];
    const asked = { workspace: holding.author.workspace, tasks, holder: holding.holder, fence, attempt };
    const { outcome, answers } = await voting.ask({ ask: "claim", ...asked, leaseMs, again }, caller);
    const granted = saying(answers, "yes");
    const withdraw = async (): Promise<void> => {
      const told = voting.ask({ ask: "withdraw", ...asked }, { ...caller, awaited: nodesOf(granted) });
      await (granted.length > 0 ? told : void told.catch(() => {}));
    };
    this.highest = Math.max(this.highest, fence, highestIn(answers));
    if (answers.some(({ taken }) => taken?.length)) this.rivalry.metAt = nowMs;
    const id = granted[0]?.task;
    if (outcome === "agreed" && id && granted.every(({ task }) => task === id) && !isFinished(answers, id)) {
      const claimed = { id, fence, expiresAt: nowMs + leaseMs };
      const isRecorded = await this.record(claimed, leaseMs).catch(async (error) => {
        await withdraw();
        throw error;
      });
      if (isRecorded) return claimed;
    }
    if (saying(answers, "no").length < answers.length) await withdraw();
    if (outcome === "unreachable") throw noMajority(parts.membership.roster(), answers, "A claim");
    return answers;
  }

  /** Writes the claim's frame. False if the log has a later word on the task by now. */
  private async record({ id, fence, expiresAt }: Claimed, leaseMs: number): Promise<boolean> {
    const { holding } = this;
    const { thisNode } = this.terms;
    const plan = () => {
      const task = holding.read(id);
      this.highest = Math.max(this.highest, task.highestFence);
      if (task.closes.length > 0 || task.highestFence >= fence) throw OVERTAKEN;
      const claim = {
        fence,
        leaseMs,
        expiresAt,
        ...(this.isAlone() && { alone: true }),
        ...(thisNode && { thisNode }),
      };
      return [putStep(id, { claim }, stepsUpTo(task, fence))];
    };
    try {
      await holding.call.parts.writer.commit({ author: holding.author, idempotency: this.terms.idempotency, plan });
    } catch (error) {
      if (error === OVERTAKEN) return false;
      throw error;
    }
    await holding.push();
    return true;
  }

  /** A lease that was thought to have lapsed has been renewed after all. */
  private async noteHeld(obstacle: Obstacle): Promise<void> {
    const { store, clock } = this.holding.call.parts;
    const { claim, record } = this.holding.read(obstacle.task);
    const known = claim && { ...claim, ref: record.ref, lapsed: 0 };
    if (known) await noteLeases(store, [heardOf(known, obstacle, clock.now())]);
  }

  private backOff(tries: number): Promise<void> {
    const { clock, random } = this.holding.call.parts;
    return sleep(clock, jittered(random, LIMITS.claimBackoffMs * 2 ** tries));
  }
}

function isFinished(answers: readonly Answer[], id: RecordId): boolean {
  const obstacle = obstacleIn(answers, id);
  return obstacle !== undefined && !obstacle.lease;
}
