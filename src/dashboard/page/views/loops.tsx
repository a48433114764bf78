import type { ComponentChildren, JSX } from "preact";
import type { OutputOf } from "../../../catalog.js";
import type { ObligationReport } from "../../../features/guard/operations/obligations.js";
import { shortId } from "../../../names.js";
import type { Marker } from "../../../workflows/preflight/report.js";
import { call } from "../api.js";
import { tick, useAction, useLoad } from "../loading.js";
import { type Edited, Editor, useEditor } from "../parts/editor.js";
import { Ago, Await, Command, Empty, Failure } from "../parts/notices.js";
import { recordHref } from "../route.js";
import { ProposalCard } from "../state/review-cards.js";
import type { ViewProps } from "../view.js";
import { clip, plural, visible } from "../wording.js";

const PAGE = 50;
const CHANGES_NAMED = 5;

function Group(props: {
  title: string;
  about: string;
  total: number;
  children: ComponentChildren[];
}): JSX.Element | null {
  const { title, about, total, children } = props;
  if (total === 0) return null;
  return (
    <section class="card">
      <div class="title">
        <h2>
          {title} <span class="badge idle">{total.toLocaleString("en")}</span>
        </h2>
        <span class="muted">{about}</span>
      </div>
      <ul class="items waiting">{children}</ul>
      {total > children.length && <p class="muted">And {(total - children.length).toLocaleString("en")} more.</p>}
    </section>
  );
}

function StaleRead({
  obligation,
  workspace,
  session,
  wrote,
}: ViewProps & { obligation: ObligationReport }): JSX.Element {
  const { id, purpose, agent, at, state, changes } = obligation;
  const [isOpen, setOpen] = useEditor(id);
  const reconcile = async ({ text: note }: Edited): Promise<void> => {
    await call("reconcile", { id, note }, { workspace, agent: agent ?? undefined });
    wrote("Closed the obligation.");
  };
  return (
    <li class="stack">
      <p class="text">{visible(purpose)}</p>
      <p class="meta">
        <span class={`badge ${state === "diverged" ? "warn" : "idle"}`}>
          {state === "diverged" ? "changed since" : "waits for a sync"}
        </span>
        {agent && <span>read by {visible(agent)}</span>}
        <Ago at={at} />
        {changes.slice(0, CHANGES_NAMED).map((change) => (
          <a key={change.id} href={recordHref(change.workspace, change.kind ?? "", change.id, change.name)}>
            {visible(`${change.name ?? shortId(change.id)} ${change.change}`)}
          </a>
        ))}
        {changes.length > CHANGES_NAMED && `and ${plural(changes.length - CHANGES_NAMED, "other")}`}
      </p>
      {state !== "diverged" ? (
        <Command text="fleetmem sync" />
      ) : isOpen ? (
        <Editor
          name={id}
          label="What was checked or redone?"
          verb="Close it"
          text=""
          save={reconcile}
          close={() => setOpen(false)}
        />
      ) : (
        !session.readOnly && (
          <div class="actions">
            <button type="button" onClick={() => setOpen(true)}>
              Reconcile
            </button>
          </div>
        )
      )}
    </li>
  );
}

function OwedReply({ marker, workspace, session, wrote }: ViewProps & { marker: Marker }): JSX.Element {
  const { kind, source, line, text, at } = marker;
  const action = useAction();
  const clear = async (): Promise<void> => {
    await call(
      "markerClear",
      { kind: kind as Exclude<typeof kind, "file" | "task">, source, line, text },
      { workspace },
    );
    wrote(
      kind === "decision" ? `Cleared it. The same decision, without the marker, supersedes ${source}.` : "Cleared it.",
    );
  };
  return (
    <li>
      <a class="text" href={recordHref(workspace, kind, source, source)}>
        {visible(text)}
      </a>
      <p class="meta">
        <span>{visible(`${kind} ${kind === "memory" ? shortId(source) : source}`)}</span>
        <Ago at={at} />
        {kind === "task" && <span>It goes when the task is closed.</span>}
        {!session.readOnly && kind !== "task" && (
          <button type="button" disabled={action.isBusy} onClick={() => action.run(clear)}>
            Clear
          </button>
        )}
      </p>
      <Failure error={action.error} />
    </li>
  );
}

/** They are this node's own, and change without a write. */
function staleReads(workspace: string, limit: number): Promise<OutputOf<"obligations">[]> {
  const states = ["diverged", "pending"] as const;
  return Promise.all(states.map((state) => call("obligations", { state, limit }, { workspace })));
}

/** How many things the view lists. */
export function LoopCount({ workspace, revision }: Pick<ViewProps, "workspace" | "revision">): JSX.Element | null {
  const { data: count } = useLoad(workspace, `${revision}/${tick()}`, async () => {
    const [{ totals }, stale] = await Promise.all([
      call("openLoops", { totalsOnly: true }, { workspace }),
      staleReads(workspace, 1),
    ]);
    return [...Object.values(totals), ...stale.map(({ total }) => total)].reduce((sum, total) => sum + total);
  });
  return count ? <span class="count">{count.toLocaleString("en")}</span> : null;
}

export function LoopsView(props: ViewProps): JSX.Element {
  const { workspace, revision } = props;
  const found = useLoad("loops", revision, () => call("openLoops", { limit: PAGE }, { workspace }));
  const owed = useLoad("obligations", `${revision}/${tick()}`, () => staleReads(workspace, PAGE));
  const data = found.data && owed.data && { ...found.data, stale: owed.data };
  return (
    <Await loaded={{ data, error: found.error ?? owed.error }}>
      {({ conflicts, proposals, markers, totals, stale }) => {
        const staleTotal = stale.reduce((sum, { total }) => sum + total, 0);
        if (totals.conflicts + totals.proposals + totals.markers + staleTotal === 0) {
          return (
            <Empty title="Nothing is waiting">
              Conflicts, proposals, stale reads and owed replies gather here until someone deals with them.
            </Empty>
          );
        }
        return (
          <>
            <Group
              title="Conflicts"
              about="Edited in two places at once. Every version is kept."
              total={totals.conflicts}
            >
              {conflicts.map(({ id, kind, subject, agents, text, choices = [] }) => (
                <li key={id}>
                  <a class="text" href={recordHref(workspace, kind, id, subject)}>
                    {visible(clip(text ?? subject, 200))}
                  </a>
                  <p class="meta">
                    <span class="badge warn">{kind}</span> {visible(`versions by ${agents.join(" and ")}`)}
                  </p>
                  {choices.map(({ agent, command }) => (
                    <div key={command}>
                      <p class="muted">{visible(`To keep what ${agent} set:`)}</p>
                      <Command text={command} />
                    </div>
                  ))}
                </li>
              ))}
            </Group>
            <Group title="Proposals" about="Waiting for a document's owner." total={totals.proposals}>
              {proposals.map(({ orphaned, ...proposal }) => (
                <li key={proposal.id}>
                  {orphaned ? (
                    <ProposalCard {...props} proposal={proposal} />
                  ) : (
                    <>
                      <a class="text" href={recordHref(workspace, "proposal", proposal.id, proposal.path)}>
                        {visible(proposal.path)}
                      </a>
                      <p class="meta">
                        <span>{visible(`from ${proposal.proposedBy} to ${proposal.owner}`)}</span>
                        <Ago at={proposal.at} />
                        {proposal.reason && <span>{visible(clip(proposal.reason, 200))}</span>}
                      </p>
                    </>
                  )}
                </li>
              ))}
            </Group>
            <Group
              title="Stale reads"
              about="Answered from this node's copy while the fleet was out of reach."
              total={staleTotal}
            >
              {stale
                .flatMap(({ results }) => results)
                .map((obligation) => (
                  <StaleRead key={obligation.id} {...props} obligation={obligation} />
                ))}
            </Group>
            <Group
              title="Owed replies"
              about="Marked in a record. Clearing strikes the marker out, and keeps the history."
              total={totals.markers}
            >
              {markers.map((marker) => (
                <OwedReply key={`${marker.source}:${marker.line}`} {...props} marker={marker} />
              ))}
            </Group>
          </>
        );
      }}
    </Await>
  );
}
