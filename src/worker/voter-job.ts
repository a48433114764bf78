import type { Uses } from "../call/parts.js";
import { setting } from "../store/settings.js";
import { isInQuorum } from "../sync/peers/quorum.js";
import type { Job } from "./worker.js";

/** Does a voter's duties without waiting for a claim. Their code is loaded only on a node that may have any. */
export class VoterJob implements Job {
  private isWorking = false;
  private isSettled = false;

  constructor(
    private readonly parts: Uses<"key" | "membership" | "store" | "voting">,
    private readonly onError: (error: unknown) => void,
  ) {}

  tick(): void {
    this.isWorking = true;
    this.isSettled = false;
    this.nudge();
  }

  /** A peer has answered, perhaps for the first time. The founder may be lost before its next tick. */
  nudge(): void {
    if (!this.isWorking || this.isSettled) return;
    const { store, membership, key, voting } = this.parts;
    const { nodes, number, id } = membership.roster().voters();
    const { unsureSince, set } = setting(store, "voter");
    const isBehind = nodes.includes(key.fingerprint) && (unsureSince !== undefined || (number > 0 && set !== id));
    const mayFollow = membership.fleet() === key.fingerprint && (isInQuorum(store) || number > 0);
    this.isSettled = !mayFollow || number > 0;
    if (isBehind || mayFollow)
      voting().then(({ parts }) => (this.isWorking ? parts.prepare() : undefined), this.onError);
  }

  stop(): void {
    this.isWorking = false;
  }
}
