import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Step } from "../../../workflows/curation/changes.js";
import { useAction } from "../loading.js";
import { Failure } from "../parts/notices.js";
import { privacyOf } from "../parts/sharing.js";
import type { ViewProps } from "../view.js";
import { clip, visible } from "../wording.js";
import { curate } from "./curating.js";

export interface Selection {
  ids: ReadonlySet<string>;
  set(ids: Iterable<string>): void;
}

/** It outlasts paging, and ends when `key` changes. */
export function useSelection(key: unknown): Selection {
  const name = JSON.stringify(key);
  const [state, setState] = useState({ name, ids: new Set<string>() });
  return { ids: state.name === name ? state.ids : new Set(), set: (ids) => setState({ name, ids: new Set(ids) }) };
}

export function Tick({
  selection: { ids, set },
  id,
  text,
}: {
  selection: Selection;
  id: string;
  text: string;
}): JSX.Element {
  const toggle = (): void => set(ids.has(id) ? [...ids].filter((other) => other !== id) : [...ids, id]);
  return (
    <input type="checkbox" aria-label={`Select: ${visible(clip(text, 60))}`} checked={ids.has(id)} onChange={toggle} />
  );
}

type Action = Exclude<Step["action"], "unmove">;

const CHOICES: Record<Action, { title: string; asks?: string }> = {
  tag: { title: "Add a tag", asks: "Tag to add" },
  untag: { title: "Remove a tag", asks: "Tag to remove" },
  subject: { title: "Move to a subject", asks: "New subject" },
  move: { title: "Move to a workspace", asks: "New workspace" },
  forget: { title: "Forget" },
  restore: { title: "Restore" },
};

function MoveNote({ status, workspace, to }: ViewProps & { to: string }): JSX.Element {
  const target = status.workspaces.find(({ name }) => name === to.toLowerCase());
  const [from, into] = [workspace, target?.name ?? ""].map((name) => privacyOf(status, name));
  const isInVault = status.vaults.some(({ workspaces }) => workspaces.includes(target?.name ?? ""));
  const notes = [
    to !== "" && !target && `This makes a new workspace, "${to}".`,
    to !== "" &&
      (isInVault || (from && !into)) &&
      `${isInVault ? "The vault's machines" : "The fleet"} will get them. Undoing it does not erase them there.`,
    !from && into && "The fleet keeps their text for the retention window, unless you purge them.",
  ].filter(Boolean);
  const chain = "A memory takes along those that it replaces, and those that replace it.";
  return <p class={`notice ${notes.length > 0 ? "warn" : "idle"}`}>{visible([...notes, chain].join(" "))}</p>;
}

interface BarProps extends ViewProps {
  selection: Selection;
  actions: [Action, ...Action[]];
  onPage: string[];
  /** Where there are more than the page shows. */
  all?: { total?: number; ids(): Promise<string[]> } | undefined;
}

export function SelectionBar(props: BarProps): JSX.Element {
  const { selection, actions, onPage, all, workspace, status, wrote } = props;
  const [action, setAction] = useState(actions[0]);
  const [to, setTo] = useState("");
  const [done, setDone] = useState(0);
  const work = useAction();
  const { ids } = selection;
  const { asks, title } = CHOICES[action];
  const isPageTicked = onPage.every((id) => ids.has(id));
  const tickPage = (): void =>
    selection.set(isPageTicked ? [...ids].filter((id) => !onPage.includes(id)) : [...ids, ...onPage]);
  const apply = (event: Event): void => {
    event.preventDefault();
    work.run(async () => {
      await curate({ workspace, action, ids: [...ids], to: asks && to }, wrote, setDone).finally(() => setDone(0));
      selection.set([]);
    });
  };
  return (
    <form class="stack" aria-label="Selection" onSubmit={apply}>
      <div class="actions">
        <label class="inline">
          <input type="checkbox" checked={isPageTicked} onChange={tickPage} /> Select this page
        </label>
        {all && ids.size !== all.total && (
          <button type="button" class="quiet" onClick={() => work.run(async () => selection.set(await all.ids()))}>
            Select all {all.total?.toLocaleString("en")}
          </button>
        )}
        {ids.size > 0 && (
          <button type="button" class="quiet" onClick={() => selection.set([])}>
            Select none
          </button>
        )}
      </div>
      {ids.size > 0 && (
        <div class="actions bar">
          <strong role="status">
            {done > 0 && `${done.toLocaleString("en")} done of `}
            {ids.size.toLocaleString("en")} selected
          </strong>
          {actions.length > 1 && (
            <select
              aria-label="Action"
              value={action}
              onChange={(event) => setAction(event.currentTarget.value as typeof action)}
            >
              {actions.map((name) => (
                <option key={name} value={name}>
                  {CHOICES[name].title}
                </option>
              ))}
            </select>
          )}
          {asks && (
            <input
              required
              aria-label={asks}
              placeholder={asks}
              list={action === "move" ? "workspaces" : undefined}
              value={to}
              onInput={(event) => setTo(event.currentTarget.value)}
            />
          )}
          <datalist id="workspaces">
            {status.workspaces.map(({ name }) => name !== workspace && <option key={name} value={name} />)}
          </datalist>
          <button type="submit" class="primary" disabled={work.isBusy}>
            {asks ? "Apply" : `${title} them`}
          </button>
        </div>
      )}
      {ids.size > 0 && action === "move" && <MoveNote {...props} to={to.trim()} />}
      <Failure error={work.error} labelOf={() => asks ?? "Selection"} />
    </form>
  );
}
