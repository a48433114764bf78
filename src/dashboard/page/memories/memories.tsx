import type { JSX } from "preact";
import type { InputOf, OutputOf } from "../../../catalog.js";
import { shellWord } from "../../../text.js";
import { call } from "../api.js";
import { useLoad } from "../loading.js";
import { Creator, type Edited } from "../parts/editor.js";
import { Field, Filters, Pager, Since } from "../parts/filters.js";
import { Await, Empty } from "../parts/notices.js";
import { hrefOf, type Params } from "../route.js";
import type { ViewProps } from "../view.js";
import { clip, plural, visible } from "../wording.js";
import { Facts } from "./facts.js";
import { memoryFields, memoryInput } from "./fields.js";
import { MemoryPanel } from "./panel.js";
import { SelectionBar, Tick, useSelection } from "./selection.js";

export const PAGE = 25;
export const CHARS_SHOWN = 400;

type Row = OutputOf<"search">["results"][number];

function searchOf({ q, about, by, tag, session, since, pinned, episodes }: Params): InputOf<"search"> {
  return { query: q, about, by, tag, inSession: session, since, pinned: !!pinned, episodes: !!episodes };
}

/** With no workspace yet, it asks for a name. */
export function AddMemory({ workspace, wrote }: Pick<ViewProps, "workspace" | "wrote">): JSX.Element {
  const add = async (edited: Edited): Promise<void> => {
    const { subject, workspace: named = workspace } = edited.fields;
    const { created, notice = "" } = await call("remember", { ...memoryInput(edited), subject }, { workspace: named });
    wrote(`${created ? "Added the memory." : "You had added that already."} ${notice}`);
  };
  const fields = [...(workspace ? [] : [{ name: "workspace", label: "Workspace", required: true }]), ...memoryFields()];
  return (
    <Creator title="Add a memory" name={`${workspace}:memory`} label="Text" verb="Add" fields={fields} save={add} />
  );
}

function Why({ score, explain }: Row): JSX.Element | null {
  if (!explain || score === undefined) return null;
  const parts = Object.entries(explain.parts).filter(([, value]) => value !== 0);
  const factors = Object.entries(explain.factors).filter(([, value]) => value !== 1);
  const largest = Math.max(...parts.map(([, value]) => value));
  return (
    <details class="why">
      <summary>
        Score {score.toFixed(2)}
        {explain.matched.length > 0 && visible(` · matched ${explain.matched.join(", ")}`)}
      </summary>
      <dl>
        {parts.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd class="gauge busy">
              + {value.toFixed(2)} <progress value={value} max={largest} aria-hidden="true" />
            </dd>
          </div>
        ))}
        {factors.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>× {value.toFixed(2)}</dd>
          </div>
        ))}
      </dl>
    </details>
  );
}

export function MemoriesView(props: ViewProps): JSX.Element {
  const { workspace, revision, session } = props;
  const { id, w: _, ...query } = props.params;
  const params = { w: workspace, ...query };
  const search = searchOf(query);
  const selection = useSelection(search);
  const loaded = useLoad(query, revision, () =>
    call("search", { ...search, after: query.after, limit: PAGE }, { workspace }),
  );
  const allIds = async (): Promise<string[]> =>
    (await call("search", { ...search, limit: 1, ids: true }, { workspace })).ids ?? [];
  const remember = `fleetmem remember "Deploys need the VPN." --subject staging --agent me --workspace ${shellWord(workspace)} --session s1`;
  const row = (memory: Row): JSX.Element => (
    <li key={memory.id} class={memory.id === id ? "chosen" : undefined}>
      {!session.readOnly && <Tick selection={selection} id={memory.id} text={memory.text} />}
      <div>
        <a class="text" href={hrefOf("memories", { ...params, id: memory.id })}>
          {visible(clip(memory.text, CHARS_SHOWN))}
        </a>
        <Facts memory={memory} />
        <Why {...memory} />
      </div>
    </li>
  );
  return (
    <>
      {!session.readOnly && <AddMemory {...props} />}
      <Filters view="memories" params={params}>
        <Field name="q" label="Search memories" wide />
        <Field name="about" label="Subject" />
        <Field name="by" label="Agent" />
        <Field name="tag" label="Tag" />
        <Field name="session" label="Session" />
        <Since />
        <label class="inline">
          <input type="checkbox" name="pinned" /> Pinned
        </label>
        <label class="inline">
          <input type="checkbox" name="episodes" /> Turns
        </label>
      </Filters>
      <div class={id ? "split" : undefined}>
        {id && <MemoryPanel key={id} {...props} id={id} params={params} />}
        <div class="stack">
          <Await loaded={loaded}>
            {({ results, total, next, notice }) =>
              total > 0 ? (
                <section class="card" aria-label="Results">
                  <p class="muted" role="status">
                    {query.q
                      ? `${plural(total, "match", "matches")}, best first`
                      : `${plural(total, "memory", "memories")}, newest first`}
                  </p>
                  {notice && <p class="notice warn">{visible(notice)}</p>}
                  {!session.readOnly && (
                    <SelectionBar
                      {...props}
                      selection={selection}
                      actions={["tag", "untag", "subject", "move", "forget"]}
                      onPage={results.map((memory) => memory.id)}
                      all={total > results.length ? { total, ids: allIds } : undefined}
                    />
                  )}
                  <ul class="items ticked">{results.map(row)}</ul>
                  <Pager view="memories" params={params} next={next} words={query.q ? ["Best", "More"] : undefined} />
                </section>
              ) : Object.keys(query).length > 0 ? (
                <Empty title="Nothing matches">
                  Try other words, or <a href={hrefOf("memories", { w: workspace })}>clear the filters</a>.
                </Empty>
              ) : (
                <Empty title="No memories yet" command={remember}>
                  What agents remember in this workspace appears here as it is written. Tick Turns for what their
                  sessions recorded.
                </Empty>
              )
            }
          </Await>
        </div>
      </div>
    </>
  );
}
