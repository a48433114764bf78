import { useEffect, useRef, useState } from "preact/hooks";
import { LIMITS } from "../../limits.js";

export interface Loaded<Data> {
  data: Data | undefined;
  error: unknown;
}

/** Loads again when `key` or `revision` changes. Only a new key clears what is shown, so live updates do not flash. */
export function useLoad<Data>(key: unknown, revision: unknown, load: () => Promise<Data>): Loaded<Data> {
  const name = JSON.stringify(key);
  const [state, setState] = useState<Partial<Loaded<Data>> & { name?: string }>({});
  const requests = useRef({ asked: 0, shown: 0 }).current;
  useEffect(() => {
    const request = ++requests.asked;
    // An answer is shown even if a newer request is under way: on a busy fleet there always is one.
    const show = (next: (last: typeof state) => typeof state): void => {
      if (request < requests.shown) return;
      requests.shown = request;
      setState(next);
    };
    load().then(
      (data) => show(() => ({ name, data })),
      (error) => show((last) => ({ ...(last.name === name && last), name, error })),
    );
  }, [name, revision]);
  return state.name === name ? { data: state.data, error: state.error } : { data: undefined, error: undefined };
}

/** Part of a revision, for what changes without a write. The page is drawn again at each poll. */
export function tick(): number {
  return Math.floor(Date.now() / LIMITS.trendSampleMs);
}

export interface Action {
  isBusy: boolean;
  error: unknown;
  run(work: () => Promise<unknown>): void;
  reset(): void;
}

/** Something that the user started, one at a time. */
export function useAction(onDone?: () => void): Action {
  const [state, setState] = useState<{ isBusy: boolean; error?: unknown }>({ isBusy: false });
  const run = (work: () => Promise<unknown>): void => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    work().then(
      () => {
        setState({ isBusy: false });
        onDone?.();
      },
      (error) => setState({ isBusy: false, error }),
    );
  };
  return { isBusy: state.isBusy, error: state.error, run, reset: () => setState({ isBusy: false }) };
}
