import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { HistoryEntry } from "../../../records/history.js";
import { clip, plural, visible } from "../wording.js";
import { Ago } from "./notices.js";

const DONE: Record<string, string> = { put: "Written", append: "Appended", forget: "Forgotten", purge: "Purged" };
const AT_ONCE = 20;
const CHARS_SHOWN = 2000;

export function History({ versions }: { versions: readonly HistoryEntry[] }): JSX.Element {
  const [shown, setShown] = useState(AT_ONCE);
  return (
    <>
      <ol class="timeline">
        {versions
          .slice(-shown)
          .reverse()
          .map(({ version, action, agent, session, node, at, text, current }) => (
            <li key={version} class={current ? undefined : "past"}>
              <p class="meta">
                <strong>
                  {DONE[action] ?? action} by {visible(agent)}
                </strong>
                <span>{visible(`on ${node}, session ${session}`)}</span>
                <Ago at={at} />
              </p>
              {text !== null && <p class="text">{visible(clip(text, CHARS_SHOWN))}</p>}
            </li>
          ))}
      </ol>
      {versions.length > shown && (
        <button type="button" onClick={() => setShown(shown + AT_ONCE)}>
          {plural(versions.length - shown, "earlier version")}
        </button>
      )}
    </>
  );
}
