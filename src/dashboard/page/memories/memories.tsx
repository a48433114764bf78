import type { JSX } from "preact";
import type { Recalled } from "../../../features/recall/operations/recall.js";
import { shellWord } from "../../../text.js";
import { call } from "../api.js";
import { useLoad } from "../loading.js";
import { Field, Filters, Pager, Since } from "../parts/forms.js";
import { Ago, Await, Empty } from "../parts/notices.js";
import { hrefOf, type Params } from "../route.js";
import type { ViewProps } from "../view.js";
import { clip, plural, visible } from "../wording.js";
import { MemoryPanel } from "./panel.js";

const PAGE = 25;
const CHARS_SHOWN = 400;

type Row = Omit<Recalled, "score"> & { score?: number };

interface Found {
  results: Row[];
  summary: string;
  next: string | null;
  notice?: string | undefined;
}

async function find(workspace: string, { q, about, by, tag, since, pinned, after }: Params): Promise<Found> {
  const filters = { about, by, tag, since, pinned: pinned ? true : undefined, kind: "memory", limit: PAGE } as const;
  if (!q?.trim()) {
    const page = await call("list", { ...filters, after }, { workspace });
    return { ...page, summary: `${plural(page.total, "memory", "memories")}, newest first` };
  }
  const found = await call("recall", { ...filters, query: q, explain: true }, { workspace });
  return {
    ...found,
    next: null,
    summary: `${plural(found.results.length, "match", "matches")}, best first, by ${found.mode} search`,
  };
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
  const { workspace, revision } = props;
  const { id, w: _, ...query } = props.params;
  const params = { w: workspace, ...query };
  const loaded = useLoad(query, revision, () => find(workspace, query));
  const remember = `fleetmem remember "Deploys need the VPN." --subject staging --agent me --workspace ${shellWord(workspace)} --session s1`;
  const row = (memory: Row): JSX.Element => (
    <li key={memory.id} class={memory.id === id ? "chosen" : undefined}>
      <a class="text" href={hrefOf("memories", { ...params, id: memory.id })}>
        {visible(clip(memory.text, CHARS_SHOWN))}
      </a>
      <p class="meta">
        <strong>{visible(memory.subject)}</strong>
        <span>by {visible(memory.agent)}</span>
        <Ago at={memory.at} />
        {memory.tags.map((tag) => (
          <span key={tag} class="badge idle">
            {visible(tag)}
          </span>
        ))}
        {memory.pinned && <span class="badge busy">pinned</span>}
        {memory.replacedBy && <span class="badge busy">replaced</span>}
        {memory.conflicts.length > 0 && <span class="badge warn">conflict</span>}
      </p>
      <Why {...memory} />
    </li>
  );
  return (
    <>
      <Filters view="memories" params={params}>
        <Field name="q" label="Search memories" wide />
        <Field name="about" label="Subject" />
        <Field name="by" label="Agent" />
        <Field name="tag" label="Tag" />
        <Since />
        <label class="inline">
          <input type="checkbox" name="pinned" /> Pinned
        </label>
      </Filters>
      <div class={id ? "split" : undefined}>
        {id && <MemoryPanel key={id} {...props} id={id} params={params} />}
        <div class="stack">
          <Await loaded={loaded}>
            {({ results, summary, next, notice }) =>
              results.length > 0 ? (
                <section class="card" aria-label="Results">
                  <p class="muted" role="status">
                    {summary}
                  </p>
                  {notice && <p class="notice warn">{visible(notice)}</p>}
                  <ul class="items">{results.map(row)}</ul>
                  <Pager view="memories" params={params} next={next} />
                </section>
              ) : Object.keys(query).length > 0 ? (
                <Empty title="Nothing matches">
                  Try other words, or <a href={hrefOf("memories", { w: workspace })}>clear the filters</a>.
                </Empty>
              ) : (
                <Empty title="No memories yet" command={remember}>
                  What agents remember in this workspace appears here as it is written.
                </Empty>
              )
            }
          </Await>
        </div>
      </div>
    </>
  );
}
