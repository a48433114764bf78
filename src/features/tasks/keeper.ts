import type { Cancel, Clock } from "../../clock.js";
import { asFleetmemError, FleetmemError } from "../../errors.js";
import { LIMITS } from "../../limits.js";

export interface Keeping {
  leaseMs: number;
  /** Renews the lease for `leaseMs` from the moment of the call. */
  renew(): Promise<unknown>;
  /** The voters, or this node, know that the lease has ended. Nothing is renewed after that. */
  onLost(error: FleetmemError): void;
  /** No renewal has got through, and the lease has `leftMs` to run. Renewals go on, since one may still succeed. */
  onExpiring?(error: FleetmemError, leftMs: number): void;
}

const FINAL = ["lease_lost", "task_closed", "not_found", "forbidden", "unauthenticated"];

/** Renews a lease that was asked for at `askedAt`, three times in its length, until that is cancelled. */
export function keepLease(clock: Clock, askedAt: number, { leaseMs, renew, onLost, onExpiring }: Keeping): Cancel {
  const marginMs = Math.min(LIMITS.commandGraceMs, leaseMs / 5);
  const later = (delayMs: number, task: () => void): Cancel =>
    clock.after(Math.max(delayMs, 0), task, { background: true });
  let failure = new FleetmemError("peer_unreachable", "The voters did not answer in time.", "Run `fleetmem voters`.");
  let [cancelRenewal, cancelAlarm]: Cancel[] = [];
  let isOver = false;
  const stop = (): void => {
    isOver = true;
    cancelRenewal?.();
    cancelAlarm?.();
  };
  const holdFrom = (startedAt: number): void => {
    const usedMs = Math.max(clock.now() - startedAt, 0);
    cancelAlarm?.();
    cancelAlarm = later(leaseMs - marginMs - usedMs, () => onExpiring?.(failure, marginMs));
    cancelRenewal = later(leaseMs / 3 - usedMs, tryRenew);
  };
  const tryRenew = (): void => {
    const startedAt = clock.now();
    renew().then(
      () => isOver || holdFrom(startedAt),
      (error) => {
        if (isOver) return;
        failure = asFleetmemError(error);
        if (!FINAL.includes(failure.code)) {
          cancelRenewal = later(Math.min(leaseMs / 10, LIMITS.votersRetryMs), tryRenew);
          return;
        }
        stop();
        onLost(failure);
      },
    );
  };
  holdFrom(askedAt);
  return stop;
}
