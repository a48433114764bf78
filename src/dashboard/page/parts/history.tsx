import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { HistoryEntry } from "../../../records/history.js";
import { withAppends } from "../../../text.js";
import { plural, visible } from "../wording.js";
import { Diff } from "./diff.js";
import { Ago, LongText } from "./notices.js";

const DONE: Record<string, string> = { put: "Written", append: "Appended", forget: "Forgotten", purge: "Purged" };
const AT_ONCE = 20;

/** The text that a version replaced: an earlier one, with what had been appended to it. */
function replacedText(
  { action, parents }: HistoryEntry,
  places: Map<string, number>,
  all: readonly HistoryEntry[],
): string | undefined {
  const earlier = parents
    .flatMap((parent) => places.get(parent) ?? [])
    .sort((a, b) => a - b)
    .map((place) => all[place] as HistoryEntry);
  const start = action === "put" && earlier.findLast((parent) => parent.action === "put")?.text;
  if (typeof start !== "string") return undefined;
  const appended = earlier.flatMap((parent) => (parent.action === "append" && parent.text) || []);
  return withAppends(start, appended);
}

function Content({ text, before }: { text: string; before: string | undefined }): JSX.Element {
  if (before === undefined) return <LongText text={text} />;
  if (before === text) return <p class="muted">The text stayed the same.</p>;
  return (
    <>
      <Diff left={{ title: "Before", text: before }} right={{ title: "After", text }} />
      {text.includes("\n") && <LongText text={text} shown={0} />}
    </>
  );
}

export function History({ versions }: { versions: readonly HistoryEntry[] }): JSX.Element {
  const [shown, setShown] = useState(AT_ONCE);
  const places = useMemo(() => new Map(versions.map(({ version }, place) => [version, place])), [versions]);
  const item = (entry: HistoryEntry): JSX.Element => {
    const { version, action, agent, session, node, at, text, current } = entry;
    return (
      <li key={version} class={current ? undefined : "past"}>
        <p class="meta">
          <strong>
            {DONE[action] ?? action} by {visible(agent)}
          </strong>
          <span>{visible(`on ${node}, session ${session}`)}</span>
          <Ago at={at} />
        </p>
        {text !== null && <Content text={text} before={replacedText(entry, places, versions)} />}
      </li>
    );
  };
  return (
    <>
      <h3>History: {plural(versions.length, "version")}</h3>
      <ol class="timeline">{versions.slice(-shown).reverse().map(item)}</ol>
      {versions.length > shown && (
        <button type="button" onClick={() => setShown(shown + AT_ONCE)}>
          {plural(versions.length - shown, "earlier version")}
        </button>
      )}
    </>
  );
}
