import type { JSX } from "preact";
import type { Decision } from "../../../features/decisions/decisions.js";
import { shortId } from "../../../names.js";
import { shellWord } from "../../../text.js";
import { call } from "../api.js";
import { useLoad } from "../loading.js";
import { Field, Filters, Pager } from "../parts/filters.js";
import { Await, Empty } from "../parts/notices.js";
import { hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { plural, visible } from "../wording.js";

const PAGE = 30;

export function DecisionsView({ workspace: w, params: { q, by, after }, revision }: ViewProps): JSX.Element {
  const params = { w, q, by, after };
  const loaded = useLoad(params, revision, async () => {
    const page = await call("decisions", { query: q, by, after, limit: PAGE }, { workspace: w });
    const labels = new Map(page.results.map(({ id, label }) => [id, label]));
    const elsewhere = new Set(page.results.flatMap(({ supersedes }) => supersedes).filter((id) => !labels.has(id)));
    // One that was purged, or has not arrived, keeps its id for a name.
    await Promise.allSettled(
      [...elsewhere].map(async (id) => labels.set(id, (await call("get", { id }, { workspace: w })).subject)),
    );
    return { ...page, labels };
  });
  const link = (label: string): JSX.Element => <a href={hrefOf("decisions", { w, q: label })}>{visible(label)}</a>;
  const entry = (decision: Decision, labels: ReadonlyMap<string, string>): JSX.Element => (
    <li key={decision.id} class={decision.supersededBy ? "past" : undefined}>
      <p class="meta">
        <code>{decision.label}</code>
        <time dateTime={decision.date}>
          {new Date(decision.date).toLocaleDateString(undefined, { dateStyle: "medium" })}
        </time>
        <span>by {visible(decision.decidedBy)}</span>
        {decision.supersededByLabel ? (
          <span class="badge idle">superseded by {link(decision.supersededByLabel)}</span>
        ) : (
          <span class="badge good">in force</span>
        )}
        {decision.supersedes.map((id) => (
          <span key={id}>supersedes {link(labels.get(id) ?? shortId(id))}</span>
        ))}
      </p>
      <h2 class="text">{visible(decision.decision)}</h2>
      <p class="text">{visible(decision.rationale)}</p>
      {decision.alternativesConsidered.length > 0 && (
        <p class="text muted">Also considered: {visible(decision.alternativesConsidered.join("; "))}</p>
      )}
    </li>
  );
  return (
    <>
      <Filters view="decisions" params={params}>
        <Field name="q" label="Search decisions, or give a label" wide />
        <Field name="by" label="Agent" />
      </Filters>
      <Await loaded={loaded}>
        {({ results, total, next, labels }) =>
          results.length > 0 ? (
            <section class="card" aria-label="Timeline">
              <p class="muted">{q ? plural(total, "match", "matches") : plural(total, "decision")}</p>
              <ol class="timeline roomy">{results.map((decision) => entry(decision, labels))}</ol>
              <Pager view="decisions" params={params} next={next} words={q ? ["Best", "More"] : undefined} />
            </section>
          ) : q || by ? (
            <Empty title="Nothing matches">
              Try other words, or <a href={hrefOf("decisions", { w })}>see every decision</a>.
            </Empty>
          ) : (
            <Empty
              title="No decisions yet"
              command={`fleetmem decide "Deploy on Tuesdays." --rationale "Support is fully staffed." --agent me --workspace ${shellWord(w)} --session s1`}
            >
              A decision keeps its reason, so that no agent reopens the question by accident.
            </Empty>
          )
        }
      </Await>
    </>
  );
}
