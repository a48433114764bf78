import type { JSX } from "preact";
import type { OutputOf } from "../../../catalog.js";
import { LIMITS } from "../../../limits.js";
import { call } from "../api.js";
import { useLoad } from "../loading.js";
import { Field, Filters, Pager } from "../parts/filters.js";
import { Ago, Await, Empty } from "../parts/notices.js";
import { hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { clip, duration, visible } from "../wording.js";
import { CHARS_SHOWN, PAGE } from "./memories.js";
import { SelectionBar, Tick, useSelection } from "./selection.js";

async function allIds(workspace: string, query: string | undefined): Promise<string[]> {
  const ids: string[] = [];
  for (let after: number | null | undefined; after !== null; ) {
    const page: OutputOf<"forgotten"> = await call(
      "forgotten",
      { query, after, limit: LIMITS.listResults },
      { workspace },
    );
    ids.push(...page.results.map(({ id }) => id));
    after = page.next;
  }
  return ids;
}

export function ForgottenView(props: ViewProps): JSX.Element {
  const { workspace: w, revision, session, status } = props;
  const { q, after } = props.params;
  const params = { w, q, after };
  const selection = useSelection([q]);
  const loaded = useLoad(params, revision, () =>
    call("forgotten", { query: q, after: after ? Number(after) : undefined, limit: PAGE }, { workspace: w }),
  );
  const kept = `A forgotten memory can be restored for ${duration(status.retentionSec * 1000)}, unless it was purged. One whose expiry has passed comes back without one.`;
  return (
    <>
      <Filters view="forgotten" params={params}>
        <Field name="q" label="Search what was forgotten" wide />
      </Filters>
      <Await loaded={loaded}>
        {({ results, next }) =>
          results.length === 0 && !after ? (
            <Empty title={q ? "Nothing matches" : "Nothing to restore"}>{kept}</Empty>
          ) : (
            <section class="card" aria-label="Forgotten memories">
              <p class="muted">{kept}</p>
              {!session.readOnly && (
                <SelectionBar
                  {...props}
                  selection={selection}
                  actions={["restore"]}
                  onPage={results.map(({ id }) => id)}
                  all={next === null && !after ? undefined : { ids: () => allIds(w, q) }}
                />
              )}
              <ul class="items ticked">
                {results.map(({ id, text, subject, agent, forgottenBy, forgottenAt }) => (
                  <li key={id}>
                    {!session.readOnly && <Tick {...{ selection, id, text }} />}
                    <div>
                      <a class="text" href={hrefOf("memories", { w, id })}>
                        {visible(clip(text, CHARS_SHOWN))}
                      </a>
                      <p class="meta">
                        <strong>{visible(subject)}</strong>
                        <span>{visible(`by ${agent}, forgotten by ${forgottenBy}`)}</span>
                        <Ago at={forgottenAt} />
                      </p>
                    </div>
                  </li>
                ))}
              </ul>
              <Pager view="forgotten" params={params} next={next} />
            </section>
          )
        }
      </Await>
    </>
  );
}
