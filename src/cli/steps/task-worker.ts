import { setTimeout as delay } from "node:timers/promises";
import type { Caller } from "../../call/call.js";
import { resolveWorkspace } from "../../call/projects/auto-workspace.js";
import { parseDuration } from "../../call/times.js";
import type { OperationName, OutputOf } from "../../catalog.js";
import { systemEnvironment } from "../../environment.js";
import { asFleetmemError, type FleetmemError } from "../../errors.js";
import { keepLease } from "../../features/tasks/keeper.js";
import type { TaskReport } from "../../features/tasks/report.js";
import { LIMITS } from "../../limits.js";
import { shortId } from "../../names.js";
import { locateHome } from "../../store/home.js";
import type { Cli } from "../cli.js";
import { oneLine } from "../output/layout.js";
import { type Exit, startCommand } from "./task-command.js";

export interface Work {
  command: string[];
  /** For each claim. */
  lease: string | undefined;
  tag: string[] | undefined;
  thisNode: boolean | undefined;
  /** When to stop: after one task, when no task can become ready, or only at a signal. */
  until: "one" | "drained" | "stopped";
}

export interface Worked {
  id: string;
  state: "done" | "failed" | "released" | "lost";
  fence: number | null;
  /** Whether a majority of the voters have stored its end. */
  confirmed: boolean;
}

const PASSING = ["peer_unreachable", "rate_limited", "quorum_not_met"];
/** How often the end of a task is put to voters that cannot be reached. After that it spreads by sync. */
const FINISH_TRIES = 10;

/** Claims tasks, and runs a command for each while it keeps the lease. */
export class TaskWorker {
  private readonly environment = systemEnvironment();
  private readonly caller: Caller;
  private readonly stop: AbortSignal;

  constructor(
    private readonly cli: Cli,
    private readonly work: Work,
  ) {
    // Its own session, so that two workers which were started alike are two holders.
    const session = `${cli.caller.session || "run"}-${this.environment.random(4).toString("hex")}`;
    this.caller = { session };
    this.stop = cli.stopSignal();
  }

  async run(): Promise<Worked[]> {
    const { until, lease, tag, thisNode } = this.work;
    const results: Worked[] = [];
    let [after, said]: (string | undefined)[] = [];
    while (!this.stop.aborted) {
      try {
        const { task, expiresAt, more } = await this.call("taskClaim", { lease, tag, thisNode });
        if (task) results.push(await this.perform(task, expiresAt));
        if (until === "one" || (!task && !more && until === "drained")) break;
        // A lease that no frame shows can run out too, so it does not wait for news alone.
        if (!task) ({ cursor: after } = await this.call("wait", { after, tag, timeout: `${2 * LIMITS.waitPollMs}ms` }));
        said = undefined;
      } catch (thrown) {
        const error = asFleetmemError(thrown);
        if (until === "one" || !PASSING.includes(error.code)) throw error;
        if (error.message !== said) this.cli.out.warn(`${error.message} Trying again.`);
        said = error.message;
        await this.pause();
      }
    }
    return results;
  }

  private async perform(task: TaskReport, expiresAt: string | null): Promise<Worked> {
    const { cli, work } = this;
    const { id, fence, title } = task;
    const { clock } = this.environment;
    const leaseMs = parseDuration(work.lease ?? "") ?? LIMITS.taskLeaseMs;
    cli.out.note(`Claimed ${shortId(id)}: ${oneLine(title)}`);
    const running = startCommand(
      work.command,
      this.variablesFor(task),
      cli.out.isJson ? process.stderr : process.stdout,
    );
    let loss: FleetmemError | undefined;
    const lose = (error: FleetmemError, graceMs: number): void => {
      loss ??= error;
      running.stop(graceMs);
    };
    // A thin client's clock is not the node's.
    const askedAt = cli.isThinClient ? clock.now() : Date.parse(expiresAt ?? "") - leaseMs;
    const stopRenewing = keepLease(clock, askedAt, {
      leaseMs,
      renew: () => this.call("taskRenew", { id }),
      onExpiring: lose,
      // The command may have closed the task itself, and be about to end.
      onLost: (error) => void this.ownEnd(id).then((end) => end || lose(error, LIMITS.commandGraceMs)),
    });
    const interrupt = (): void => running.stop(LIMITS.commandGraceMs);
    this.stop.addEventListener("abort", interrupt);
    if (this.stop.aborted) interrupt();
    const release = () => this.call("taskRelease", { id }).catch(() => {});
    try {
      const exit = await running.exit.catch(async (error) => {
        await release();
        throw error;
      });
      // A command that was stopped may well exit with 0.
      if (!loss && !this.stop.aborted) return { id, fence, ...(await this.finish(id, exit, leaseMs)) };
      await release();
      cli.out.warn(`Stopped the command for ${shortId(id)}.${loss ? ` ${loss.message}` : ""}`);
      return { id, fence, state: loss ? "lost" : "released", confirmed: false };
    } finally {
      stopRenewing();
      this.stop.removeEventListener("abort", interrupt);
    }
  }

  private async finish(
    id: string,
    { failure, stdout, stderr }: Exit,
    leaseMs: number,
  ): Promise<Pick<Worked, "state" | "confirmed">> {
    const { out } = this.cli;
    let state: "done" | "failed" = failure ? "failed" : "done";
    let text = failure ? [failure, stderr || stdout].filter(Boolean).join("\n") : stdout;
    let isOwnChecked = false;
    const leaseEndsAt = performance.now() + leaseMs;
    for (let tries = 1; ; tries++) {
      try {
        const given = { id, allowSecret: true };
        await (state === "done"
          ? this.call("taskDone", { ...given, result: text })
          : this.call("taskFail", { ...given, reason: text }));
        out.note(`${state === "done" ? "Finished" : "Failed"} ${shortId(id)}.${failure ? ` ${failure}` : ""}`);
        return { state, confirmed: true };
      } catch (thrown) {
        const error = asFleetmemError(thrown);
        const isPassing = PASSING.includes(error.code);
        if (!isPassing && !["lease_lost", "task_closed", "not_found"].includes(error.code)) throw error;
        const own: TaskReport | undefined = isPassing || isOwnChecked ? undefined : await this.ownEnd(id);
        // Until the end is saved, as while a thin client's server is down, giving up would waste the work.
        const mayRetry = tries < FINISH_TRIES || (error.code !== "quorum_not_met" && performance.now() < leaseEndsAt);
        if (own) [state, text, isOwnChecked] = [own.state === "done" ? "done" : "failed", own.result ?? "", true];
        else if (isPassing && mayRetry && !this.stop.aborted) await this.pause();
        else {
          out.warn(error.message);
          return { state: error.code === "quorum_not_met" ? state : "lost", confirmed: false };
        }
      }
    }
  }

  /** The task, if this worker's session has finished or failed it. */
  private async ownEnd(id: string): Promise<TaskReport | undefined> {
    const task = await this.call("taskGet", { id }).catch(() => undefined);
    const isEnded = task?.state === "done" || task?.state === "failed";
    return isEnded && task.holder?.session === this.caller.session ? task : undefined;
  }

  /** With these, the command's own calls of `fleetmem` are the holder's. */
  private variablesFor(task: TaskReport): NodeJS.ProcessEnv {
    const { home, caller } = this.cli;
    return {
      ...process.env,
      ...(home && !this.cli.isThinClient && { FLEETMEM_HOME: locateHome(home).dir, FLEETMEM_URL: undefined }),
      FLEETMEM_AGENT: caller.agent,
      FLEETMEM_WORKSPACE: resolveWorkspace(String(caller.workspace), process.cwd(), { home }),
      FLEETMEM_SESSION: this.caller.session,
      FLEETMEM_TASK: JSON.stringify(task),
      FLEETMEM_TASK_ID: task.id,
      FLEETMEM_FENCE: String(task.fence),
    };
  }

  private call<Name extends OperationName>(name: Name, input: object): Promise<OutputOf<Name>> {
    return this.cli.call(name, input, this.caller);
  }

  private async pause(): Promise<void> {
    await delay(LIMITS.waitPollMs, undefined, { signal: this.stop }).catch(() => {});
  }
}
