import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Memory } from "../../../records/report.js";
import { ApiError, call } from "../api.js";
import { useAction, useLoad } from "../loading.js";
import { versionsOf } from "../memories/conflict.js";
import { Facts } from "../memories/facts.js";
import { Diff, type Side } from "../parts/diff.js";
import { Await, Empty, Failure, Loading } from "../parts/notices.js";
import { useSeen } from "../parts/seen.js";
import { hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { nameOf, type Pair, setKeptApart, useQueue } from "./queue.js";

type Keys = Record<string, (() => void) | false | undefined>;

/** A key that is held down acts once, so that it settles one pair. */
function useKeys(keys: Keys): void {
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent): void => {
      const isTyping = (event.target as Element).matches("input, select, textarea");
      const act = keys[event.key.toLowerCase()];
      if (act && !(isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey)) act();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });
}

function Keyed({ name, act, children }: { name: string; act: Keys[string]; children: string }): JSX.Element {
  return (
    <button type="button" aria-keyshortcuts={name} disabled={!act} onClick={act || undefined}>
      {children} <kbd>{name}</kbd>
    </button>
  );
}

interface ChoiceProps extends ViewProps {
  pair: Pair;
  /** The pair as it is now. */
  now: [Memory, Memory];
  settle(message: string, undo: () => Promise<unknown>): void;
}

function Choice({ pair, now: [later, earlier], workspace, session, settle }: ChoiceProps): JSX.Element {
  const action = useAction();
  const seen = useSeen([later, earlier].map(versionsOf).join());
  const keep = async (kept: Memory, other: Memory): Promise<void> => {
    const { id, pinned: pin } = kept;
    // With a base, any conflict that it has stays.
    const { version: base } = await call("revise", { id, base: kept.version, replaces: [other.id] }, { workspace });
    settle("Kept one. It replaces the other.", () =>
      call("revise", { id, base, pin, stopsReplacing: [other.id] }, { workspace }),
    );
  };
  const keepBoth = (): void => {
    setKeptApart(pair, true);
    settle("Kept both.", async () => setKeptApart(pair, false));
  };
  const isFree = !session.readOnly && !action.isBusy && !seen.isOutdated;
  const keys = {
    1: isFree && (() => action.run(() => keep(earlier, later))),
    2: isFree && (() => action.run(() => keep(later, earlier))),
    b: isFree && keepBoth,
  };
  useKeys(keys);
  const side = (memory: Memory, word: string, key: 1 | 2): Side => ({
    title: (
      <>
        <a href={hrefOf("memories", { w: workspace, id: memory.id })}>The {word}</a>
        <Facts memory={memory} />
      </>
    ),
    text: memory.text,
    action: !session.readOnly && <Keyed name={String(key)} act={keys[key]}>{`Keep the ${word}`}</Keyed>,
  });
  return (
    <>
      {!action.isBusy && seen.notice}
      <Diff left={side(earlier, "earlier", 1)} right={side(later, "later", 2)} />
      <Failure error={action.error} />
      {!session.readOnly && (
        <div class="actions">
          <Keyed name="b" act={keys.b}>
            Keep both
          </Keyed>
          <span class="muted">The one that you keep replaces the other, which leaves recall and keeps its text.</span>
        </div>
      )}
    </>
  );
}

/** Reads the pair again, since the queue was made some time ago. One that was settled elsewhere is dropped. */
function Current({ drop, ...props }: Omit<ChoiceProps, "now"> & { drop(): void }): JSX.Element {
  const { pair, workspace, revision } = props;
  const loaded = useLoad("pair", revision, () =>
    Promise.all([
      call("get", { id: pair.later.id }, { workspace }),
      call("get", { id: pair.earlier.id }, { workspace }),
    ]),
  );
  const { data, error } = loaded;
  const isGone =
    data?.some(({ replacedBy }) => replacedBy) || (error instanceof ApiError && error.body.code === "not_found");
  useEffect(() => void (isGone && drop()), [isGone]);
  return <Await loaded={loaded}>{(now) => !isGone && <Choice {...props} now={now} />}</Await>;
}

function Round({ again, ...props }: ViewProps & { again(): void }): JSX.Element {
  const hasDropped = useRef(false);
  const [settled, setSettled] = useState<ReadonlySet<Pair>>(new Set());
  const [place, setPlace] = useState(0);
  const unsettled = (all: readonly Pair[]): Pair[] => all.filter((pair) => !settled.has(pair));
  const { pairs, isSearching, error } = useQueue(props.workspace, (all) => unsettled(all).length - place);
  const waiting = unsettled(pairs);
  const shown = Math.min(place, waiting.length - 1);
  const pair = waiting[shown];
  const keys = {
    k: shown > 0 && (() => setPlace(shown - 1)),
    j: shown < waiting.length - 1 && (() => setPlace(shown + 1)),
    u: props.undo,
  };
  useKeys(keys);
  // What was left of a dropped pair may belong in another.
  useEffect(() => void (!pair && isSearching === false && hasDropped.current && again()));
  if (!pair) {
    if (error) return <Failure error={error} />;
    if (isSearching === undefined) return <Loading />;
    return (
      <Empty title={isSearching ? "Looking for more…" : "Nothing to review"}>
        Memories that seem to repeat each other, or to be out of date, wait here in pairs.
      </Empty>
    );
  }
  const drop = (): void => setSettled((all) => new Set([...all, pair]));
  const settle: ChoiceProps["settle"] = (message, undo) => {
    drop();
    props.wrote(message, async () => {
      await undo();
      setSettled((all) => new Set([...all].filter((other) => other !== pair)));
      setPlace(shown);
    });
  };
  return (
    <section class="card flagged busy" aria-label="Pair">
      <div class="title">
        <h2>{pair.reason === "duplicate" ? "These seem to say the same" : "The earlier seems out of date"}</h2>
        <span class="muted" role="status">
          {shown + 1} of {waiting.length}
          {isSearching && " so far"}
        </span>
      </div>
      <Current
        key={nameOf(pair)}
        {...props}
        {...{ pair, settle }}
        drop={() => {
          hasDropped.current = true;
          drop();
        }}
      />
      <Failure error={error} />
      <div class="actions">
        <Keyed name="k" act={keys.k}>
          Previous
        </Keyed>
        <Keyed name="j" act={keys.j}>
          Next
        </Keyed>
        {!props.session.readOnly && (
          <Keyed name="u" act={keys.u}>
            Undo the last
          </Keyed>
        )}
      </div>
    </section>
  );
}

export function ReviewView(props: ViewProps): JSX.Element {
  const [round, setRound] = useState(0);
  // The page's last change may have been made in another view.
  const [hasChosen, setChosen] = useState(false);
  const wrote: ViewProps["wrote"] = (...said) => {
    setChosen(true);
    props.wrote(...said);
  };
  return (
    <Round
      key={round}
      {...props}
      wrote={wrote}
      undo={hasChosen ? props.undo : undefined}
      again={() => setRound(round + 1)}
    />
  );
}
