import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Session, signOut } from "./api.js";
import { FleetView } from "./fleet/fleet.js";
import { useChanges, useLive } from "./live.js";
import { MemoriesView } from "./memories/memories.js";
import { Empty, Failure, Loading } from "./parts/notices.js";
import { go, hrefOf, useRoute } from "./route.js";
import { StateView } from "./state/state.js";
import type { ViewProps } from "./view.js";
import { AuditView } from "./views/audit.js";
import { DecisionsView } from "./views/decisions.js";
import { LoopsView } from "./views/loops.js";
import { visible } from "./wording.js";

interface Tab {
  name: string;
  title: string;
  View(props: ViewProps): JSX.Element;
  /** What to say while the node has no workspace, if the view needs one. */
  needs?: string;
}

const TABS: [Tab, ...Tab[]] = [
  { name: "fleet", title: "Fleet", View: FleetView },
  {
    name: "memories",
    title: "Memories",
    View: MemoriesView,
    needs: "What agents remember can be searched and corrected here.",
  },
  {
    name: "state",
    title: "State",
    View: StateView,
    needs: "The documents that agents share appear here, with their owners.",
  },
  { name: "decisions", title: "Decisions", View: DecisionsView, needs: "Decisions appear here as a timeline." },
  { name: "loops", title: "Open loops", View: LoopsView, needs: "Conflicts, proposals and owed replies gather here." },
  { name: "audit", title: "Audit", View: AuditView },
];
const TOAST_MS = 5000;
const FIRST_WRITE =
  'fleetmem remember "Deploys need the VPN." --subject staging --agent me --workspace ops --session s1';

/** `refusal` is why a sign-in link did not replace this session. */
export function Shell({ session, refusal }: { session: Session; refusal: unknown }): JSX.Element {
  const { view, params } = useRoute();
  const { status, health, error, refresh } = useLive();
  const [toast, setToast] = useState({ message: "", writes: 0 });
  const main = useRef<HTMLElement>(null);
  const tab = TABS.find(({ name }) => name === view) ?? TABS[0];
  const workspaces = status?.workspaces ?? [];
  // The first choice sticks, so that a new workspace does not pull the view away.
  const chosen = useRef<string>(undefined);
  const current = workspaces.find(({ name }) => name === (params.w ?? chosen.current)) ?? workspaces[0];
  const w = current?.name;
  chosen.current = w;
  const isUnknown = status && tab.needs && params.w !== undefined && params.w !== w;
  const verdict = error ? { tone: "bad", brief: "Node not answering" } : health;
  useChanges(w, refresh);

  useEffect(() => {
    document.title = [tab.title, verdict?.brief, "fleetmem"].filter(Boolean).join(" · ");
  }, [tab, verdict?.brief]);
  useEffect(() => {
    const timer = setTimeout(() => setToast((last) => ({ ...last, message: "" })), TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast.writes]);
  const wrote = (message: string): void => {
    setToast((last) => ({ message, writes: last.writes + 1 }));
    refresh();
  };

  return (
    <>
      <header class="top">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to content
        </button>
        <a class="brand" href={hrefOf("fleet", { w })}>
          <img src="dashboard/icon.svg" alt="" width="24" height="24" /> fleetmem
        </a>
        <nav aria-label="Views">
          {TABS.map(({ name, title }) => (
            <a key={name} href={hrefOf(name, { w })} aria-current={name === tab.name ? "page" : undefined}>
              {title}
              {name === "loops" && !!current?.conflicts && (
                <span class="count" title="Conflicts">
                  {current.conflicts}
                </span>
              )}
            </a>
          ))}
        </nav>
        {verdict && (
          <a class={`badge dot ${verdict.tone}`} href={hrefOf("fleet", { w })}>
            {verdict.brief}
          </a>
        )}
        <span class="muted who">
          {visible(session.agent)}
          {session.readOnly && " (read only)"}
        </span>
        <button type="button" class="quiet" onClick={() => signOut().catch(() => {})}>
          Sign out
        </button>
      </header>
      <main ref={main} tabIndex={-1} class={error ? "stale" : undefined}>
        <div class={tab.name === "fleet" ? "unseen" : "heading"}>
          <h1>{tab.title}</h1>
          {tab.needs && w !== undefined && (
            <label class="inline">
              Workspace
              <select value={w} onChange={(event) => go(tab.name, { w: event.currentTarget.value })}>
                {workspaces.map(({ name }) => (
                  <option key={name} value={name}>
                    {visible(name)}
                  </option>
                ))}
              </select>
            </label>
          )}
        </div>
        <Failure error={error} />
        {tab.name === "fleet" && <Failure error={refusal} />}
        {!status || !health ? (
          !error && <Loading />
        ) : isUnknown ? (
          <Empty title="This node has no such workspace" command="fleetmem workspace list">
            It may not have been shared with this node.
          </Empty>
        ) : tab.needs && w === undefined ? (
          <Empty title="No workspace yet" command={FIRST_WRITE}>
            {tab.needs} The first write makes a workspace.
          </Empty>
        ) : (
          <tab.View
            key={`${tab.name}/${tab.needs && w}`}
            {...{ session, status, params, wrote }}
            health={
              error
                ? {
                    ...health,
                    tone: "idle",
                    title: "The fleet's state is unknown",
                    detail: "What follows is the last that this node said.",
                  }
                : health
            }
            workspace={w ?? ""}
            revision={`${tab.needs ? current?.digest : workspaces.map(({ digest }) => digest)}/${current?.memories}/${toast.writes}/${!error}`}
          />
        )}
        <div role="status">{toast.message && <p class="toast">{visible(toast.message)}</p>}</div>
      </main>
    </>
  );
}
