import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { plural, visible } from "../wording.js";
import { type DiffRow, type Run, sideBySide, wordsChanged } from "./side-by-side.js";

export interface Side {
  title: ComponentChildren;
  text: string;
  /** What can be done with this side. */
  action?: ComponentChildren;
}

const ROWS_AT_ONCE = 500;

function Lines({ left, right, isChanged }: Exclude<DiffRow, { skipped: number }>): JSX.Element {
  const words = useMemo(() => (isChanged ? wordsChanged(left, right) : []), [left, right, isChanged]);
  const cell = (line: string | undefined, Mark: "del" | "ins", runs: Run[] | undefined): JSX.Element => {
    if (line === undefined || !runs) return line === undefined ? <td class="gap" /> : <td>{visible(line)}</td>;
    return (
      <td class={Mark}>
        <Mark>
          {runs.map((run, index) =>
            run.isChanged ? <mark key={index}>{visible(run.value)}</mark> : visible(run.value),
          )}
        </Mark>
      </td>
    );
  };
  return (
    <>
      {cell(left, "del", words[0])}
      {cell(right, "ins", words[1])}
    </>
  );
}

export function Diff({ left, right }: { left: Side; right: Side }): JSX.Element {
  const rows = useMemo(() => sideBySide(left.text, right.text), [left.text, right.text]);
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  return (
    <table class="diff">
      <thead>
        <tr>
          <th scope="col">{left.title}</th>
          <th scope="col">{right.title}</th>
        </tr>
      </thead>
      <tbody>
        {rows.slice(0, shown).map((row, index) => (
          <tr key={index}>
            {"skipped" in row ? (
              <td colSpan={2} class="fold">
                {plural(row.skipped, "unchanged line")}
              </td>
            ) : (
              <Lines {...row} />
            )}
          </tr>
        ))}
        {rows.length > shown && (
          <tr>
            <td colSpan={2} class="fold">
              <button type="button" onClick={() => setShown(shown + ROWS_AT_ONCE)}>
                {plural(rows.length - shown, "more line")}
              </button>
            </td>
          </tr>
        )}
      </tbody>
      {(left.action || right.action) && (
        <tfoot>
          <tr>
            <td>{left.action}</td>
            <td>{right.action}</td>
          </tr>
        </tfoot>
      )}
    </table>
  );
}
