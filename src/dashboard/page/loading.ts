import { useEffect, useRef, useState } from "preact/hooks";

export interface Loaded<Data> {
  data: Data | undefined;
  error: unknown;
}

/** Loads again when `key` or `revision` changes. Only a new key clears what is shown, so live updates do not flash. */
export function useLoad<Data>(key: unknown, revision: unknown, load: () => Promise<Data>): Loaded<Data> {
  const name = JSON.stringify(key);
  const [state, setState] = useState<Partial<Loaded<Data>> & { name?: string }>({});
  const turns = useRef({ asked: 0, shown: 0 }).current;
  useEffect(() => {
    const turn = ++turns.asked;
    // An overtaken answer still counts until a later one comes: a busy fleet would otherwise starve the view.
    const show = (next: (last: typeof state) => typeof state): void => {
      if (turn < turns.shown) return;
      turns.shown = turn;
      setState(next);
    };
    load().then(
      (data) => show(() => ({ name, data })),
      (error) => show((last) => ({ ...(last.name === name && last), name, error })),
    );
  }, [name, revision]);
  return state.name === name ? { data: state.data, error: state.error } : { data: undefined, error: undefined };
}

export interface Action {
  isBusy: boolean;
  error: unknown;
  run(work: () => Promise<unknown>): void;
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
  return { isBusy: state.isBusy, error: state.error, run };
}
