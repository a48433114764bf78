import type { JSX } from "preact";
import { LIMITS } from "../../../limits.js";
import { call } from "../api.js";
import { tick, useLoad } from "../loading.js";
import { Ago, Await, Empty } from "../parts/notices.js";
import { Sharing } from "../parts/sharing.js";
import { hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { duration, plural, visible } from "../wording.js";

const PAGE = 25;

export function SessionsView({ workspace: w, params, revision, status }: ViewProps): JSX.Element {
  const limit = Number(params.limit) || PAGE;
  // The episodes may be in a private workspace, whose changes this one's revision does not show.
  const loaded = useLoad("sessions", `${revision}/${limit}/${tick()}`, () =>
    call("sessions", { limit }, { workspace: w }),
  );
  return (
    <Await loaded={loaded}>
      {({ results }) =>
        results.length === 0 ? (
          <Empty title="No sessions yet" command="fleetmem setup claude-code">
            Once a coding agent has its hooks, each of its sessions appears here, with where it stopped.
          </Empty>
        ) : (
          <section class="card" aria-label="Sessions">
            <ol class="timeline roomy">
              {results.map(({ session, agent, workspace, startedAt, endedAt, turns, summary }) => (
                <li key={`${workspace}/${session}`}>
                  <p class="meta">
                    <strong>{visible(agent)}</strong>
                    <Ago at={endedAt} />
                    {turns > 1 && <span>lasted {duration(Date.parse(endedAt) - Date.parse(startedAt))}</span>}
                    <a href={hrefOf("memories", { w: workspace, session, episodes: "on" })}>{plural(turns, "turn")}</a>
                    <Sharing status={status} name={workspace} />
                  </p>
                  <p class="text">{visible(summary)}</p>
                </li>
              ))}
            </ol>
            {results.length === limit && limit < LIMITS.sessionsListed && (
              <a href={hrefOf("sessions", { w, limit: String(2 * limit) })}>Show earlier ones</a>
            )}
          </section>
        )
      }
    </Await>
  );
}
