import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { OutputOf } from "../../../catalog.js";
import type { HistoryEntry } from "../../../records/history.js";
import { shellWord } from "../../../text.js";
import { ApiError, call } from "../api.js";
import { useLoad } from "../loading.js";
import { Pager, Unsaved } from "../parts/forms.js";
import { History } from "../parts/history.js";
import { Markdown } from "../parts/markdown.js";
import { Ago, Await, Empty } from "../parts/notices.js";
import { useFocusOnOpen } from "../parts/placement.js";
import { hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { visible } from "../wording.js";
import { ConflictCard, ProposalCard } from "./review-cards.js";

const PAGE = 100;

/** This node's copy: the page must stay readable while the fleet is out of reach. Null if there is none. */
async function read(
  workspace: string,
  path: string,
): Promise<(OutputOf<"stateRead"> & { heads: HistoryEntry[] }) | null> {
  try {
    const found = await call("stateRead", { paths: [path], fresh: false }, { workspace });
    const history = found.documents[0]?.conflicts.length
      ? await call("stateHistory", { path }, { workspace })
      : undefined;
    return { ...found, heads: history?.versions.filter(({ current }) => current) ?? [] };
  } catch (error) {
    if (error instanceof ApiError && error.body.code === "not_found") return null;
    throw error;
  }
}

function Versions({ workspace, revision, path }: ViewProps & { path: string }): JSX.Element {
  const loaded = useLoad(path, revision, () => call("stateHistory", { path }, { workspace }));
  return <Await loaded={loaded}>{({ versions }) => <History versions={versions} />}</Await>;
}

function DocumentPanel(props: ViewProps & { path: string }): JSX.Element {
  const { path, workspace, revision, params } = props;
  const [showsHistory, setShowsHistory] = useState(false);
  const panel = useFocusOnOpen(params.path !== undefined);
  const loaded = useLoad(path, revision, () => read(workspace, path));
  return (
    <section ref={panel} tabIndex={-1} class="stack panel" aria-label="Document">
      {loaded.data !== undefined && !loaded.data?.documents[0]?.conflicts.length && (
        <Unsaved name={`${workspace}/${path}`} />
      )}
      <Await loaded={loaded}>
        {(found) => {
          const document = found?.documents[0];
          if (!found || !document)
            return <Empty title="No such document">{visible(path)} was deleted, or has not reached this node.</Empty>;
          return (
            <>
              {document.conflicts.length > 0 && (
                <ConflictCard
                  {...props}
                  document={document}
                  heads={found.heads}
                  resolver={found.governor ?? document.owner}
                />
              )}
              {found.proposals.map((proposal) => (
                <ProposalCard key={proposal.id} {...props} proposal={proposal} document={document} />
              ))}
              <article class="card">
                <div class="title">
                  <h2>{visible(document.path)}</h2>
                  <button
                    type="button"
                    class="quiet"
                    aria-pressed={showsHistory}
                    onClick={() => setShowsHistory(!showsHistory)}
                  >
                    History
                  </button>
                </div>
                <p class="meta">
                  <span class="badge busy">owner {visible(document.owner)}</span>
                  {document.open && <span class="badge idle">anyone may append</span>}
                  <span>
                    changed by {visible(document.updatedBy)} <Ago at={document.updatedAt} />
                  </span>
                </p>
                {showsHistory ? <Versions {...props} /> : <Markdown text={document.text} />}
              </article>
            </>
          );
        }}
      </Await>
    </section>
  );
}

export function StateView(props: ViewProps): JSX.Element {
  const { workspace: w, revision, params } = props;
  const { after } = params;
  const loaded = useLoad([after], revision, () => call("stateList", { limit: PAGE, after }, { workspace: w }));
  // A document that was opened for its conflict or proposal stays open after that is dealt with.
  const opened = useRef<string>(undefined);
  return (
    <Await loaded={loaded}>
      {({ documents, proposals, governor, next }) => {
        const proposed = new Set(proposals.map(({ path }) => path));
        const urgent =
          documents.find(({ conflicts }) => conflicts.length > 0) ?? documents.find(({ path }) => proposed.has(path));
        opened.current ??= (urgent ?? documents[0])?.path;
        const shown = params.path ?? opened.current;
        if (shown === undefined) {
          return (
            <Empty
              title="No documents yet"
              command={`fleetmem state init --governor me --template ops --agent me --workspace ${shellWord(w)} --session s1`}
            >
              Shared state is a set of Markdown documents, each with one owner. Start from a template.
            </Empty>
          );
        }
        return (
          <div class="space">
            <nav class="card" aria-label="Documents">
              <ul>
                {documents.map(({ path, owner, conflicts }) => (
                  <li key={path}>
                    <a href={hrefOf("state", { w, after, path })} aria-current={path === shown ? "page" : undefined}>
                      {visible(path)}
                      <span class="meta">
                        {visible(owner)}
                        {conflicts.length > 0 && <span class="badge warn">conflict</span>}
                        {proposed.has(path) && <span class="badge busy">proposal</span>}
                      </span>
                    </a>
                  </li>
                ))}
              </ul>
              <Pager view="state" params={{ w, after }} next={next} words={["First", "More"]} />
              {governor && <p class="muted">Governed by {visible(governor)}</p>}
            </nav>
            <DocumentPanel key={shown} {...props} path={shown} />
          </div>
        );
      }}
    </Await>
  );
}
