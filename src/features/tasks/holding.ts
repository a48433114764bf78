// What the holder of a task does with it: renew, release and finish.
import type { Call } from "../../call/call.js";
import type { Uses } from "../../call/parts.js";
import { type CommitParts, withCatchUp } from "../../call/write.js";
import { FleetmemError } from "../../errors.js";
import { type Author, type FrameId, type RecordId, shortId } from "../../names.js";
import type { Version } from "../../records/model.js";
import { recordsIn } from "../../records/workspace-records.js";
import { countFailure } from "../../store/counters.js";
import type { Holder } from "../../sync/voting/ballots.js";
import { nodesOf, obstacleIn, saying, type Tally } from "../../sync/voting/tally.js";
import { noMajority } from "../../sync/voting/voting.js";
import { fenceOf, type TaskContent, type TaskStep } from "./kinds.js";
import { type LeaseParts, noteLeases } from "./leases.js";
import { type HolderReport, nodeNameOf, type ReportParts } from "./report.js";
import { putStep, requireTask, stepsUpTo, type Task, taskClosed } from "./task.js";

export type HoldParts = CommitParts & LeaseParts & ReportParts & Uses<"frames" | "links" | "replication">;
type Claim = TaskStep<"claim">;

/** One holder's dealings with the tasks of one workspace. */
export class Holding {
  readonly holder: Holder;
  readonly reader;

  constructor(
    readonly call: Call<HoldParts>,
    readonly author: Author,
  ) {
    this.holder = { node: call.parts.key.fingerprint, agent: author.agent, session: author.session };
    this.reader = recordsIn(call.parts, author.workspace);
  }

  isOwn({ signer, agent, session }: Version): boolean {
    return signer === this.holder.node && agent === this.holder.agent && session === this.holder.session;
  }

  read(typed: string): Task {
    return this.call.parts.store.read(() => requireTask(this.reader, typed));
  }

  find(typed: string): Promise<Task> {
    return withCatchUp(this.call, async () => this.read(typed), "exchangeNow");
  }

  describe({ node, agent, session }: Holder): HolderReport {
    return { agent, session, node: nodeNameOf(this.call.parts, node) };
  }

  /** The holder's claim, unless this node knows that it has ended. An end with a lower fence does not end it. */
  requireClaim(task: Task): Claim {
    const { claim, closes } = task;
    const isOwn = claim !== undefined && this.isOwn(claim.version);
    const close = closes.find(({ fence = Infinity }) => !isOwn || fence >= claim.fence);
    if (isOwn && !close) return claim;
    const wasOwn = this.reader.records
      .history(task.record)
      .some((version) => version.content?.claim && this.isOwn(version));
    const isTaken = wasOwn && close?.fence !== undefined && !this.isOwn(close.version);
    if (close && !isTaken) throw taskClosed(task.id, close);
    const other = (close ?? claim)?.version;
    throw this.lost(task.id, wasOwn, other && { ...other, node: other.signer });
  }

  /** Resolves to the lease's new end, or to why the voters could not say. Rejects if they say that it is lost. */
  async tryRenew(task: Task, claim: Claim, leaseMs = claim.leaseMs): Promise<number | FleetmemError> {
    const { parts, caller } = this.call;
    const { fence } = claim;
    // Counted from before any voter hears of it, so that the holder's lease ends first.
    const expiresAt = parts.clock.now() + leaseMs;
    const ballot = { ask: "renew", ...this.about(task.id, fence), leaseMs } as const;
    const tally = await (await parts.voting()).ask(ballot, caller);
    if (tally.outcome === "refused") throw this.lostBy(task.id, tally);
    if (tally.outcome !== "agreed") return noMajority(parts.membership.roster(), tally.answers, "Renewing a lease");
    await noteLeases(parts.store, [{ ref: task.record.ref, fence, expiresAt, lapsed: 0 }]);
    return expiresAt;
  }

  async renew(task: Task, leaseMs?: number): Promise<{ fence: number; expiresAt: number }> {
    const claim = this.requireClaim(task);
    this.authorise();
    const expiresAt = await this.tryRenew(task, claim, leaseMs);
    if (expiresAt instanceof FleetmemError) throw expiresAt;
    return { fence: fenceOf(claim) ?? 0, expiresAt };
  }

  /** False if the voters could not be told. The task is then offered again once its lease has run out. */
  async release(task: Task): Promise<boolean> {
    const { parts, caller } = this.call;
    const isRepeat = !task.claim && task.record.puts.some((put) => put.content?.release && this.isOwn(put));
    const fence = isRepeat && task.closes.length === 0 ? task.highestFence : this.requireClaim(task).fence;
    this.authorise();
    // The voters come first, so that whoever sees the frame can have the task.
    const { outcome } = await (await parts.voting()).ask({ ask: "release", ...this.about(task.id, fence) }, caller);
    if (!isRepeat) {
      const plan = () => [putStep(task.id, { release: { fence } }, stepsUpTo(this.read(task.id), fence))];
      await parts.writer.commit({ author: this.author, plan });
    }
    await this.push();
    return outcome === "agreed";
  }

  /**
   * Writes the end, after whatever `writeFirst` writes in the same transaction, and has the voters confirm it. A repeat
   * writes nothing, and asks them again.
   */
  async finish(
    task: Task,
    end: Pick<NonNullable<TaskContent["close"]>, "state" | "result">,
    writeFirst: () => FrameId | undefined = () => undefined,
  ): Promise<{ id: string; created: boolean; copies: number }> {
    const { parts } = this.call;
    const { id } = task;
    const earlier = (found: Task): TaskStep<"close"> | undefined =>
      found.closes.find(
        ({ version, fence, state, result, by }) =>
          this.isOwn(version) && !by && fence !== undefined && state === end.state && result === (end.result ?? result),
      );
    this.authorise();
    if (!earlier(task)) {
      // Whoever has lost the lease must write nothing, and the voters may know before this node does.
      await this.tryRenew(task, this.requireClaim(task)).catch((error) => {
        if (!earlier(this.read(id))) throw error;
      });
    }
    const { fence, frame, created } = await parts.store.writeGrouped(() => {
      const current = this.read(id);
      const repeated = earlier(current);
      if (repeated) return { fence: repeated.fence as number, frame: repeated.version.id, created: false };
      const { fence, thisNode } = this.requireClaim(current);
      const close = { ...end, fence, ...(thisNode && { thisNode }), writeBack: writeFirst() };
      const { version } = parts.writer.commitNow({ author: this.author, plan: () => [putStep(id, { close })] });
      return { fence, frame: version, created: true };
    });
    return { id, created, copies: await this.confirm(id, fence, frame) };
  }

  /** Throws unless this node may sign for the holder. */
  authorise(): void {
    this.call.parts.membership.authorise(this.author);
  }

  /** Sends what was written, unless a worker will. The voters hold the promise, so no quorum is waited for. */
  async push(): Promise<void> {
    if (!this.call.caller.local) await this.call.parts.replication.pushUnlessWorker();
  }

  private async confirm(id: RecordId, fence: number, frame: FrameId): Promise<number> {
    const { parts, caller } = this.call;
    const tally = await (await parts.voting()).ask({ ask: "finish", ...this.about(id, fence), frame }, caller);
    const copies = new Set([this.holder.node, ...nodesOf(saying(tally.answers, "yes"))]).size;
    if (tally.outcome === "agreed") {
      await this.push();
      return copies;
    }
    if (tally.outcome === "refused") {
      const message = `The task ${shortId(id)} went to another holder before this result reached the voters. It is saved, and shown as late once that holder has finished.`;
      throw new FleetmemError("lease_lost", message, "`fleetmem task get ID` shows both.", { id, saved: true });
    }
    countFailure(parts.store, "quorum_not_met");
    const { message } = noMajority(parts.membership.roster(), tally.answers, "Confirming it");
    const required = Math.floor(tally.answers.length / 2) + 1;
    const hint = "It spreads when peers return. To have it confirmed, repeat the same call.";
    throw new FleetmemError("quorum_not_met", `The result is saved, but unconfirmed. ${message}`, hint, {
      id,
      copies,
      required,
    });
  }

  private about(task: RecordId, fence: number) {
    return { workspace: this.author.workspace, task, holder: this.holder, fence };
  }

  private lostBy(id: RecordId, { answers }: Tally): FleetmemError {
    return this.lost(id, true, obstacleIn(answers, id)?.lease?.holder);
  }

  private lost(id: RecordId, wasOwn: boolean, other: Holder | undefined): FleetmemError {
    const { agent, session } = this.holder;
    const holder = other ? this.describe(other) : null;
    const cause = wasOwn
      ? `The lease of ${agent} (session ${session}) on the task ${shortId(id)} has ended.`
      : `${agent} (session ${session}) does not hold the task ${shortId(id)}.`;
    const since = holder ? ` It went to ${holderText(holder)}.` : "";
    const hint = {
      text: "Stop working on it. Only the node, agent and session that claimed a task can renew or finish it.",
      tool: "Stop working on it, or claim it first.",
    };
    return new FleetmemError("lease_lost", `${cause}${since} Nothing was written.`, hint, { id, holder });
  }
}

export function holderText({ agent, session, node }: HolderReport): string {
  return `${agent} (session ${session}, on ${node})`;
}
