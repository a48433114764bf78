import type { JSX } from "preact";
import type { TaskReport } from "../../../features/tasks/report.js";
import { shortId } from "../../../names.js";
import { shellWord } from "../../../text.js";
import { call } from "../api.js";
import { tick, useAction, useLoad } from "../loading.js";
import { Creator, type Edited } from "../parts/editor.js";
import { Ago, Await, Empty, Failure, LongText } from "../parts/notices.js";
import { hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { plural, visible } from "../wording.js";

const COLUMNS = { open: "Open", claimed: "Claimed", done: "Done", failed: "Failed", cancelled: "Cancelled" } as const;
type State = keyof typeof COLUMNS;
const STATES = Object.keys(COLUMNS) as State[];
const PAGE = 20;
const CHARS_SHOWN = 160;

function Task({ task, session, workspace, wrote }: ViewProps & { task: TaskReport }): JSX.Element {
  const { id, title, detail, state, holder, fence, expiresAt, result, ready, blocked, priority, tags } = task;
  const action = useAction();
  const cancel = async (): Promise<void> => {
    if (!confirm(`Cancel "${visible(title)}"? It cannot be opened again.`)) return;
    await call("taskCancel", { id }, { workspace });
    wrote("Cancelled the task.");
  };
  return (
    <li class="stack">
      <strong class="text">{visible(title)}</strong>
      {detail && <LongText text={detail} shown={CHARS_SHOWN} />}
      <p class="meta">
        <code>{shortId(id)}</code>
        {state === "open" && (
          <span class={`badge ${ready ? "good" : blocked ? "bad" : "idle"}`}>
            {ready ? "ready" : blocked ? "blocked" : `after ${plural(task.after.length, "task")}`}
          </span>
        )}
        {task.for && <span>for {visible(task.for)}</span>}
        {priority !== 0 && <span>priority {priority}</span>}
        {tags.map((tag) => (
          <span key={tag} class="badge idle">
            {visible(tag)}
          </span>
        ))}
      </p>
      {holder && (
        <p class="meta">
          <span title={visible(`Session ${holder.session}, fence ${fence}`)}>
            {visible(`${state === "claimed" ? "held by" : "by"} ${holder.agent} on ${holder.node}`)}
          </span>
          {expiresAt && (
            <span>
              lease ends <Ago at={expiresAt} />
            </span>
          )}
        </p>
      )}
      {(result ?? blocked) && <LongText text={result ?? blocked ?? ""} shown={CHARS_SHOWN} />}
      <Failure error={action.error} />
      {!session.readOnly && (state === "open" || state === "claimed") && (
        <div class="actions">
          <button type="button" class="quiet" onClick={() => action.run(cancel)}>
            Cancel task
          </button>
        </div>
      )}
    </li>
  );
}

export function TasksView(props: ViewProps): JSX.Element {
  const { workspace: w, revision, session, wrote } = props;
  // Each column has a cursor of its own.
  const params = { ...props.params, w } as ViewProps["params"];
  // A lease is renewed, and runs out, without a write.
  const loaded = useLoad(params, `${revision}/${tick()}`, () =>
    Promise.all(
      STATES.map(async (state) => ({
        state,
        ...(await call("taskList", { state, limit: PAGE, after: params[state] }, { workspace: w })),
      })),
    ),
  );
  const add = async ({ text, fields, allowSecret }: Edited): Promise<void> => {
    await call("taskAdd", { title: text, for: fields.for, tags: fields.tags, allowSecret }, { workspace: w });
    wrote("Added the task.");
  };
  const fields = [
    { name: "for", label: "Only for this agent" },
    { name: "tags", label: "Tags, with commas" },
  ];
  return (
    <>
      {!session.readOnly && (
        <Creator title="Add a task" name={`${w}:task`} label="Title" verb="Add" fields={fields} save={add} />
      )}
      <Await loaded={loaded}>
        {(columns) => {
          const shown = columns.filter(({ state, results }) => results.length > 0 || params[state]);
          if (shown.length === 0) {
            return (
              <Empty
                title="No tasks yet"
                command={`fleetmem task add "Rotate the keys" --agent me --workspace ${shellWord(w)} --session s1`}
              >
                Agents claim tasks one at a time, and hold each under a lease.
              </Empty>
            );
          }
          return (
            <div class="board">
              {columns
                .filter((column, place) => place < 3 || shown.includes(column))
                .map(({ state, results, next }) => (
                  <section key={state} class="card" aria-label={COLUMNS[state]}>
                    <h2>
                      {COLUMNS[state]}{" "}
                      <span class="badge idle">
                        {results.length}
                        {(next || params[state]) && "+"}
                      </span>
                    </h2>
                    <ul class="items">
                      {results.map((task) => (
                        <Task key={task.id} {...props} task={task} />
                      ))}
                    </ul>
                    <p class="pager">
                      {params[state] && <a href={hrefOf("tasks", { ...params, [state]: undefined })}>← First</a>}
                      {next && <a href={hrefOf("tasks", { ...params, [state]: next })}>More →</a>}
                    </p>
                  </section>
                ))}
            </div>
          );
        }}
      </Await>
    </>
  );
}
