import type { JSX } from "preact";
import { call } from "../api.js";
import { useLoad } from "../loading.js";
import { Ago, Await } from "../parts/notices.js";
import { hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { clip, visible } from "../wording.js";

/** A fact as it has changed, with the current memory first. */
export function Chain({ id, workspace, revision, params }: ViewProps & { id: string }): JSX.Element {
  const loaded = useLoad(id, revision, () => call("replacements", { id }, { workspace }));
  return (
    <Await loaded={loaded}>
      {({ results, isWhole }) =>
        results.length > 1 && (
          <>
            <h3>Chain of replacements</h3>
            <ol class="timeline" aria-label="Chain of replacements">
              {results.map((memory) => (
                <li key={memory.id} class={memory.replacedBy ? "past" : undefined}>
                  <p class="meta">
                    <span class={`badge ${memory.replacedBy ? "idle" : "good"}`}>
                      {memory.replacedBy ? "replaced" : "current"}
                    </span>
                    <span>by {visible(memory.agent)}</span>
                    <Ago at={memory.changedAt} />
                    {memory.id === id && <strong>this one</strong>}
                  </p>
                  <a class="text" href={hrefOf("memories", { ...params, id: memory.id })}>
                    {visible(clip(memory.text, 300))}
                  </a>
                </li>
              ))}
            </ol>
            {!isWhole && <p class="muted">The chain goes on. Open one at its end to see more.</p>}
          </>
        )
      }
    </Await>
  );
}
