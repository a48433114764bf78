import type { Cancel } from "../clock.js";
import { LIMITS } from "../limits.js";
import type { LogHead } from "../log/port.js";
import type { Fingerprint, Position, Workspace } from "../names.js";
import { isShared, markOf } from "./answer-exchange.js";
import type { Host } from "./host.js";
import type { Mark, Request, Response } from "./messages.js";
import { isProbablyHeld } from "./sending.js";

interface Waiter {
  peer: Fingerprint;
  links: readonly Fingerprint[];
  seen: Map<Workspace, Mark>;
  changed: Map<Workspace, Mark>;
  /** Answers now, or within the echo delay. */
  release(isUrgent: boolean): void;
}

/** Long polling. An answer only says "pull now": losing one delays a dialer until its timer, and loses nothing. */
export class Hints {
  private readonly waiters = new Set<Waiter>();
  private stopWatching: Cancel | undefined;

  constructor(private readonly host: Host) {}

  async answer(peer: Fingerprint, request: Request<"wait">, signal: AbortSignal): Promise<Response<"wait">> {
    const { log, clock } = this.host;
    await this.host.visited(
      peer,
      request.seen.map(({ workspace, logId, read }) => ({ workspace, logId, position: read })),
    );
    this.stopWatching ??= log.watch((workspace) => void this.look([workspace], this.waiters));
    return new Promise((resolve) => {
      const finish = (): void => {
        for (const cancel of timers) cancel();
        signal.removeEventListener("abort", finish);
        this.waiters.delete(waiter);
        resolve({ changed: [...waiter.changed.values()] });
      };
      const timers = [clock.after(Math.min(request.timeoutMs, LIMITS.longPollMs), finish, { background: true })];
      const waiter: Waiter = {
        peer,
        links: request.links,
        seen: new Map(request.seen.map((mark) => [mark.workspace, mark])),
        changed: new Map(),
        release: (isUrgent) => {
          if (isUrgent) finish();
          else if (timers.length === 1) timers.push(clock.after(LIMITS.echoDelayMs, finish, { background: true }));
        },
      };
      this.waiters.add(waiter);
      signal.addEventListener("abort", finish);
      void this.look(undefined, new Set([waiter]));
    });
  }

  close(): void {
    this.stopWatching?.();
    for (const waiter of this.waiters) waiter.release(true);
  }

  private async look(workspaces: readonly Workspace[] | undefined, waiters: ReadonlySet<Waiter>): Promise<void> {
    if (waiters.size === 0) return;
    const { log, key } = this.host;
    try {
      const [heads, roster, standing] = await Promise.all([
        log.heads(workspaces),
        this.host.roster(),
        this.host.standing(),
      ]);
      for (const waiter of [...waiters]) {
        const { peer, seen, changed } = waiter;
        const isNew = ({ workspace, logId, position }: LogHead): boolean =>
          seen.get(workspace)?.logId !== logId || (seen.get(workspace)?.position ?? 0) < position;
        const news = heads.filter(
          (head) => isShared(roster, { self: key.fingerprint, peer }, head.workspace) && isNew(head),
        );
        if (news.length === 0) continue;
        // A peer revoked while it waited learns only that it should call again.
        if (roster.isAdmitted(peer)) for (const head of news) changed.set(head.workspace, markOf(head));
        // This node pushes its news to a peer that it dials, so the hint is only a second path.
        waiter.release(!standing.links.includes(peer) && (await this.isUrgent(waiter, news)));
      }
    } catch {
      // The dialers' exchanges will meet the same fault, and report it.
      for (const waiter of [...waiters]) waiter.release(false);
    }
  }

  private async isUrgent({ peer, links, seen }: Waiter, news: readonly LogHead[]): Promise<boolean> {
    const { log, key } = this.host;
    for (const { workspace, logId, position } of news) {
      const mark = seen.get(workspace);
      if (mark?.logId !== logId || position - mark.position > LIMITS.batchFrames) return true;
      const entries = await log.entries(workspace, mark.position as Position, LIMITS.batchFrames);
      if (entries.some((entry) => !isProbablyHeld({ log, self: key.fingerprint, peer }, links, entry))) return true;
    }
    return false;
  }
}
