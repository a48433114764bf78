import { useEffect, useRef, useState } from "preact/hooks";
import type { Status } from "../../workflows/status/operations.js";
import { call, now, send } from "./api.js";
import { type Health, healthOf, type Stalls, stallsOf } from "./health/health.js";

const POLL_MS = 2000;
/** However fast the fleet writes, the page asks no more often than this. */
const REST_MS = 400;

export interface Live {
  status: Status | undefined;
  health: Health | undefined;
  error: unknown;
  /** Asks again as soon as it may. */
  refresh(): void;
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** The node's status. Links change without a write, so it is polled as well as prompted by `useChanges`. */
export function useLive(): Live {
  const [state, setState] = useState<Partial<Live>>({});
  const wake = useRef(() => {});
  useEffect(() => {
    let isOver = false;
    let stalls: Stalls = new Map();
    void (async () => {
      while (!isOver) {
        const woken = new Promise<void>((resolve) => (wake.current = resolve));
        try {
          const status = await call("status", {});
          stalls = stallsOf(status, stalls, now());
          setState({ status, health: healthOf(status, stalls, now()) });
        } catch (error) {
          setState((last) => ({ ...last, error }));
        }
        await Promise.all([pause(REST_MS), Promise.race([woken, pause(POLL_MS)])]);
      }
    })();
    return () => {
      isOver = true;
    };
  }, []);
  return { status: state.status, health: state.health, error: state.error, refresh: () => wake.current() };
}

/** Calls back on each change in a workspace. A hidden tab disconnects, since a browser has few connections to a host. */
export function useChanges(workspace: string | undefined, onChange: () => void): void {
  const [isHidden, setHidden] = useState(document.hidden);
  useEffect(() => {
    const follow = (): void => setHidden(document.hidden);
    document.addEventListener("visibilitychange", follow);
    return () => document.removeEventListener("visibilitychange", follow);
  }, []);
  useEffect(() => {
    if (workspace === undefined || isHidden) return;
    const stop = new AbortController();
    // EventSource cannot send a token. What an event says does not matter: the views read again.
    const listen = async (): Promise<void> => {
      const { body } = await send(`v1/workspaces/${encodeURIComponent(workspace)}/events`, { signal: stop.signal });
      for (const reader = body?.getReader(); reader && !(await reader.read()).done; ) onChange();
    };
    void (async () => {
      while (!stop.signal.aborted)
        await listen().then(
          () => pause(POLL_MS),
          () => pause(POLL_MS),
        );
    })();
    return () => stop.abort();
  }, [workspace, isHidden]);
}
