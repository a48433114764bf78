import type { JSX } from "preact";
import { shortId } from "../../../names.js";
import type { TrendPoint } from "../../trend.js";
import { call, send } from "../api.js";
import { type Health, NEAR_RETENTION, type Peer, type Tone, worstFirst } from "../health/health.js";
import { tick, useLoad } from "../loading.js";
import { Ago, Await, Command, Hint } from "../parts/notices.js";
import { Sharing } from "../parts/sharing.js";
import { Table } from "../parts/table.js";
import { hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { Change } from "../views/audit.js";
import { duration, plural, visible } from "../wording.js";
import { FleetMap } from "./map.js";
import { Plot } from "./plot.js";

const EVENTS_SHOWN = 6;
const PROBLEMS_OPEN = 3;
const GLYPHS: Record<Tone, string> = {
  good: "m6 12.5 4 4 8-9",
  busy: "M5 12h14m-5-5 5 5-5 5",
  idle: "M7 12h10",
  warn: "M12 6v7m0 4.5v.1",
  bad: "m7 7 10 10M17 7 7 17",
};

function Verdict({ health: { tone, title, detail, problems } }: { health: Health }): JSX.Element {
  const items = problems.map((problem) => (
    <li key={problem.title}>
      <div>
        <strong>{visible(problem.title)}</strong>
        <p class="muted">
          <Hint text={problem.detail} />
        </p>
      </div>
      <div>
        {problem.steps.map(({ command, on }, index) => (
          <div key={index}>
            <p class="muted">
              {index > 0 ? "Then" : "Run"} on {visible(on ?? "this node")}
            </p>
            <Command text={command} />
          </div>
        ))}
      </div>
    </li>
  ));
  return (
    <section class={`card verdict ${tone}`}>
      <div class="answer">
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <path d={GLYPHS[tone]} />
        </svg>
        <div>
          <h2 aria-live="polite">{title}</h2>
          <p>{visible(detail)}</p>
        </div>
      </div>
      {items.length > 0 && <ul class="problems">{items.slice(0, PROBLEMS_OPEN)}</ul>}
      {items.length > PROBLEMS_OPEN && (
        <details>
          <summary>{plural(items.length - PROBLEMS_OPEN, "more problem")}</summary>
          <ul class="problems">{items.slice(PROBLEMS_OPEN)}</ul>
        </details>
      )}
    </section>
  );
}

function peerRow({
  name,
  state,
  tone,
  pending,
  seenAt,
  absence,
  fingerprint,
  address,
  isVault,
}: Peer): (JSX.Element | string)[] {
  const used = Math.min(Math.max(absence, 0), 1);
  return [
    <strong key="name">{visible(name)}</strong>,
    <span key="state" class={`badge dot ${tone}`}>
      {state}
    </span>,
    plural(pending, "frame"),
    <Ago key="seen" at={seenAt} />,
    <span key="window" class={`gauge ${used === 1 ? "bad" : used >= NEAR_RETENTION ? "warn" : "idle"}`}>
      <progress value={used} aria-hidden="true" /> {Math.floor(used * 100)}%
    </span>,
    fingerprint ? (
      <code key="key" title={fingerprint}>
        {shortId(fingerprint)}
      </code>
    ) : isVault ? (
      "a vault has none"
    ) : (
      "none yet"
    ),
    visible(address ?? "dials this node"),
  ];
}

function Events({ status, revision, session }: ViewProps): JSX.Element {
  const loaded = useLoad("events", `${revision}/${status.edges.length}`, async () =>
    session.fleetOnly ? { entries: [] } : call("audit", { limit: EVENTS_SHOWN }),
  );
  const own = status.events.map(({ type, at, detail }) => {
    const facts = Object.entries(detail).map(
      ([name, value]) => `${name} ${String(value).replace(/[0-9a-f]{64}/g, shortId)}`,
    );
    return {
      at,
      what: (
        <>
          <strong>{type.replaceAll("_", " ")}</strong> {visible(facts.join(", "))}
        </>
      ),
    };
  });
  return (
    <Await loaded={loaded}>
      {({ entries }) => {
        const changes = entries.map((entry) => ({
          at: entry.at,
          what: (
            <>
              <strong>{visible(entry.agent || entry.node)}</strong> <Change entry={entry} />
            </>
          ),
        }));
        // A busy fleet's writes must not push a reseed or a restore out of sight.
        const all = [...own.slice(0, Math.max(EVENTS_SHOWN / 2, EVENTS_SHOWN - changes.length)), ...changes]
          .slice(0, EVENTS_SHOWN)
          .sort((a, b) => b.at.localeCompare(a.at));
        if (all.length === 0) return <p class="muted">Nothing yet.</p>;
        return (
          <ul class="events">
            {all.map(({ at, what }, index) => (
              <li key={index}>
                <span>{what}</span> <Ago at={at} />
              </li>
            ))}
          </ul>
        );
      }}
    </Await>
  );
}

function Trend(): JSX.Element {
  const trend = useLoad<{ points: TrendPoint[] }>("trend", tick(), async () => (await send("v1/trend")).json());
  return (
    <div class="pair">
      <Await loaded={trend}>
        {({ points }) => [
          <Plot key="lag" points={points} of="lag" />,
          <Plot key="writes" points={points} of="writes" />,
        ]}
      </Await>
    </div>
  );
}

export function FleetView(props: ViewProps): JSX.Element {
  const { status, health, session } = props;
  const { peers } = health;
  const { quorum, workspaces } = status;
  const linkTo = (view: string, w: string): string | undefined => (session.fleetOnly ? undefined : hrefOf(view, { w }));
  return (
    <>
      <Verdict health={health} />
      <section class="card">
        <div class="title">
          <h2>Nodes</h2>
          <span class="muted">
            {quorum && `A write needs ${quorum.writes} of ${quorum.size} nodes · `}Retention window{" "}
            {duration(status.retentionSec * 1000)}
          </span>
        </div>
        <FleetMap status={status} peers={peers} />
        {peers.length > 0 ? (
          <Table
            columns={["Peer", "State", "Pending", "Last contact", "Window used", "Pinned key", "Link"]}
            rows={peers.toSorted(worstFirst).map(peerRow)}
          />
        ) : (
          <div class="empty">
            <p class="muted">
              {status.mode === "hub" ? (
                "No node has joined yet. Make an invite, and run what it prints on the other machine."
              ) : (
                <Hint text="To add a machine, restart with a port for peers, then run `fleetmem invite`." />
              )}
            </p>
            <Command text={status.mode === "hub" ? "fleetmem invite" : "fleetmem serve --listen 0.0.0.0:7441"} />
          </div>
        )}
      </section>
      {!session.fleetOnly && <Trend />}
      <div class="pair">
        <section class="card">
          <h2>Workspaces</h2>
          {workspaces.length === 0 ? (
            <p class="muted">None yet. The first write to a workspace makes it.</p>
          ) : (
            <Table
              columns={["Name", "Memories", "Conflicts", "Digest"]}
              rows={workspaces.map(({ name: w, memories, conflicts, digest }) => [
                <>
                  <a href={linkTo("memories", w)}>{visible(w)}</a> <Sharing status={status} name={w} />
                </>,
                memories.toLocaleString("en"),
                conflicts ? (
                  <a key="conflicts" class="badge warn" href={linkTo("loops", w)}>
                    {conflicts} to resolve
                  </a>
                ) : (
                  "0"
                ),
                <code key="digest" title={digest}>
                  {shortId(digest)}
                </code>,
              ])}
            />
          )}
        </section>
        <section class="card">
          <h2>Recent events</h2>
          <Events {...props} />
        </section>
      </div>
    </>
  );
}
