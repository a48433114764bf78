import type { Cancel } from "../../clock.js";
import { LIMITS } from "../../limits.js";
import type { LogEntry, LogHead } from "../../log/port.js";
import type { Fingerprint, Workspace } from "../../names.js";
import type { Roster } from "../../roster/roster.js";
import { listLimitOf } from "../protocol/long-lists.js";
import { echoDelayMs } from "../protocol/mesh.js";
import type { Mark, Request, Response } from "../protocol/messages.js";
import { isProbablyHeld, isShared, markOf } from "../protocol/sending.js";
import type { Host } from "./host.js";

interface Waiter {
  peer: Fingerprint;
  links: readonly Fingerprint[];
  /** It counts on this answer, even if this node dials it too. */
  wantsFrames: boolean;
  seen: Map<Workspace, Mark>;
  changed: Map<Workspace, Mark>;
  /** How many more logs it can be told of, beside those that it has seen. */
  room: number;
  /** Answers now, or within the echo delay. */
  release(isUrgent: boolean): void;
}

/** Stands for every workspace, present and future. */
const ALL = null;

/** Long polling. Losing an answer delays a dialer until its timer, and loses nothing. */
export class LongPolls {
  /** By the workspaces that their grants cover. A wider grant is news of the roster, which wakes everyone. */
  private readonly waiters = new Map<Workspace | typeof ALL, Set<Waiter>>();
  private stopWatching: Cancel | undefined;
  private ownLinks = "";

  constructor(private readonly host: Host) {}

  async answer(
    peer: Fingerprint,
    request: Request<"wait">,
    roster: Roster,
    signal: AbortSignal,
  ): Promise<Response<"wait">> {
    const { log, clock, random } = this.host;
    const marks = request.seen.map(({ workspace, logId, read }) => ({ workspace, logId, position: read }));
    await this.host.activity.note(peer, marks);
    if (signal.aborted) return { changed: [] };
    this.stopWatching ??= log.watch((workspace) => {
      void this.look([workspace], [...(this.waiters.get(ALL) ?? []), ...(this.waiters.get(workspace) ?? [])]);
    });
    const granted = roster.workspacesOf(peer);
    const workspaces = granted && [roster.log, ...granted];
    return new Promise((resolve) => {
      let isOver = false;
      const finish = (): void => {
        if (isOver) return;
        isOver = true;
        for (const cancel of timers) cancel();
        signal.removeEventListener("abort", finish);
        for (const key of workspaces ?? [ALL]) this.waiters.get(key)?.delete(waiter);
        resolve({ changed: [...waiter.changed.values()] });
      };
      const timers = [clock.after(Math.min(request.timeoutMs, LIMITS.longPollMs), finish, { background: true })];
      const waiter: Waiter = {
        peer,
        links: request.links,
        wantsFrames: request.maxBytes !== undefined,
        seen: new Map(request.seen.map((mark) => [mark.workspace, mark])),
        changed: new Map(),
        room: listLimitOf(request) - request.seen.length,
        release: (isUrgent) => {
          if (isUrgent || isOver) finish();
          else if (timers.length === 1)
            timers.push(clock.after(echoDelayMs(random, request.links.length), finish, { background: true }));
        },
      };
      for (const key of workspaces ?? [ALL]) this.waiters.set(key, (this.waiters.get(key) ?? new Set()).add(waiter));
      signal.addEventListener("abort", finish);
      void this.look(workspaces, [waiter]);
    });
  }

  close(): void {
    this.stopWatching?.();
    this.releaseAll();
  }

  private releaseAll(): void {
    for (const waiters of this.waiters.values()) for (const waiter of waiters) waiter.release(true);
  }

  /** Dialers learn this node's links from an exchange. Until then they cannot tell that it follows their lead. */
  private announce(links: readonly Fingerprint[]): void {
    const before = this.ownLinks;
    this.ownLinks = links.join();
    if (before !== this.ownLinks && links.length >= LIMITS.linksForLead) this.releaseAll();
  }

  /** The heads are read after the waiters came, so one that is behind a waiter's mark has been restored. */
  private async look(workspaces: readonly Workspace[] | undefined, waiters: readonly Waiter[]): Promise<void> {
    if (waiters.length === 0) return;
    const { log, key } = this.host;
    try {
      const [heads, roster, peerState] = await Promise.all([
        log.heads(workspaces),
        this.host.roster(),
        this.host.peerState(),
      ]);
      this.announce(peerState.links);
      const read = new Map<string, Promise<LogEntry[]>>();
      const tell = async (waiter: Waiter): Promise<void> => {
        const { peer, seen, changed } = waiter;
        const isNew = ({ workspace, logId, position }: LogHead): boolean =>
          seen.get(workspace)?.logId !== logId || seen.get(workspace)?.position !== position;
        const news = heads
          .filter((head) => isNew(head) && isShared(roster, { self: key.fingerprint, peer }, head.workspace))
          .filter(({ workspace }) => seen.has(workspace) || changed.has(workspace) || waiter.room-- > 0);
        if (news.length === 0) return;
        // A peer revoked while it waited learns only that it should call again.
        if (roster.isAdmitted(peer)) for (const head of news) changed.set(head.workspace, markOf(head));
        // This node pushes its news to a peer that it dials, so the hint is only a second path.
        const isFirstPath = waiter.wantsFrames || !peerState.links.includes(peer);
        waiter.release(isFirstPath && (await this.isUrgent(waiter, news, read)));
      };
      await Promise.all(waiters.map(tell));
    } catch {
      // The dialers' exchanges will meet the same fault, and report it.
      for (const waiter of waiters) waiter.release(false);
    }
  }

  /** Most waiters are at the same position, so `read` keeps what follows each position. */
  private async isUrgent(
    { peer, links, seen }: Waiter,
    news: readonly LogHead[],
    read: Map<string, Promise<LogEntry[]>>,
  ): Promise<boolean> {
    const { log, key } = this.host;
    for (const { workspace, logId, position } of news) {
      const mark = seen.get(workspace);
      if (mark?.logId !== logId || position < mark.position || position - mark.position > LIMITS.batchFrames)
        return true;
      const start = `${mark.position}/${workspace}`;
      const entries = read.get(start) ?? log.entries(workspace, mark.position, LIMITS.batchFrames);
      read.set(start, entries);
      const pair = { log, self: key.fingerprint, peer };
      if ((await entries).some((entry) => !isProbablyHeld(pair, links, entry))) return true;
    }
    return false;
  }
}
