import type { Cancel, Clock } from "../clock.js";
import { keepLease } from "../features/tasks/keeper.js";

/** The tasks that one live server has claimed. It renews them until they end, or it does. */
export class HeldTasks {
  private readonly held = new Map<string, { session: string; stop: Cancel }>();

  constructor(private readonly clock: Clock) {}

  keep(id: string, session: string, leaseMs: number, renew: () => Promise<unknown>): void {
    this.drop(id);
    const stop = keepLease(this.clock, this.clock.now(), { leaseMs, renew, onLost: () => this.drop(id) });
    this.held.set(id, { session, stop });
  }

  /** The session that claimed it. A window gets a new one when it is cleared, and must still be able to finish. */
  sessionOf(typed: string): string | undefined {
    return [...this.held].find(([id]) => id.startsWith(typed.trim().toLowerCase()))?.[1].session;
  }

  drop(id: string): void {
    this.held.get(id)?.stop();
    this.held.delete(id);
  }

  close(): void {
    for (const id of this.held.keys()) this.drop(id);
  }
}
