import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Session, signOut } from "./api.js";
import { useChanges, useLive } from "./live.js";
import { AddMemory } from "./memories/memories.js";
import { Empty, Failure, Loading } from "./parts/notices.js";
import { privacyOf, Sharing } from "./parts/sharing.js";
import { go, hrefOf, useRoute } from "./route.js";
import { TABS } from "./tabs.js";
import { useToast } from "./toast.js";
import { LoopCount } from "./views/loops.js";
import { visible } from "./wording.js";

const FIRST_WRITE =
  'fleetmem remember "Deploys need the VPN." --subject staging --agent me --workspace ops --session s1';

/** `refusal` is why a sign-in link did not replace this session. */
export function Shell({ session, refusal }: { session: Session; refusal: unknown }): JSX.Element {
  const { view, params } = useRoute();
  const { status, health, error, refresh } = useLive();
  const { wrote, undo, writes, element: toast } = useToast(refresh);
  const main = useRef<HTMLElement>(null);
  const tabs = session.fleetOnly ? [TABS[0]] : TABS;
  const tab = tabs.find(({ name }) => name === view) ?? TABS[0];
  const workspaces = status?.workspaces ?? [];
  // The first choice sticks, so that a new workspace does not pull the view away.
  const chosen = useRef<string>(undefined);
  const current = workspaces.find(({ name }) => name === (params.w ?? chosen.current)) ?? workspaces[0];
  const w = current?.name;
  chosen.current = w;
  const isUnknown = status && tab.needs && params.w !== undefined && params.w !== w;
  const verdict = error ? { tone: "bad", brief: "Node not answering" } : health;
  useChanges(session.fleetOnly ? undefined : w, refresh);

  useEffect(() => {
    document.title = [tab.title, verdict?.brief, "fleetmem"].filter(Boolean).join(" · ");
  }, [tab, verdict?.brief]);
  const digests = tab.needs ? current?.digest : workspaces.map(({ digest }) => digest);
  const revision = `${digests}/${current?.memories}/${writes}/${!error}`;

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
          {tabs.map(({ name, title }) => (
            <a key={name} href={hrefOf(name, { w })} aria-current={name === tab.name ? "page" : undefined}>
              {title}
              {name === "loops" && w !== undefined && <LoopCount workspace={w} revision={revision} />}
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
          {tab.needs && status && w !== undefined && (
            <div class="inline">
              <Sharing status={status} name={w} />
              <label class="inline">
                Workspace
                <select value={w} onChange={(event) => go(tab.name, { w: event.currentTarget.value })}>
                  {workspaces.map(({ name }) => (
                    <option key={name} value={name}>
                      {visible([name, privacyOf(status, name)].filter(Boolean).join(" · "))}
                    </option>
                  ))}
                </select>
              </label>
            </div>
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
          <>
            {tab.name === "memories" && !session.readOnly && <AddMemory workspace="" wrote={wrote} />}
            <Empty title="No workspace yet" command={FIRST_WRITE}>
              {tab.needs} The first write makes a workspace.
            </Empty>
          </>
        ) : (
          <tab.View
            key={`${tab.name}/${tab.needs && w}`}
            {...{ session, status, params, revision, wrote, undo }}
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
          />
        )}
        {toast}
      </main>
    </>
  );
}
