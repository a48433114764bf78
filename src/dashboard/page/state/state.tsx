import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { OutputOf } from "../../../catalog.js";
import type { HistoryEntry } from "../../../records/history.js";
import { shellWord } from "../../../text.js";
import { ApiError, call } from "../api.js";
import { useLoad } from "../loading.js";
import { Unsaved } from "../parts/editor.js";
import { Pager } from "../parts/filters.js";
import { Await, Empty } from "../parts/notices.js";
import { useFocusOnOpen } from "../parts/placement.js";
import { hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { visible } from "../wording.js";
import { DocumentCard, LastVersions, NewDocument } from "./document.js";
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

function DocumentPanel(props: ViewProps & { path: string }): JSX.Element {
  const { path, workspace, revision, params } = props;
  const panel = useFocusOnOpen(params.path !== undefined);
  const loaded = useLoad(path, revision, () => read(workspace, path));
  return (
    <section ref={panel} tabIndex={-1} class="stack panel" aria-label="Document">
      {loaded.data === null && <Unsaved name={`${workspace}/${path}`} />}
      <Await loaded={loaded}>
        {(found) => {
          const document = found?.documents[0];
          if (!found || !document)
            return (
              <>
                <Empty title="No such document">{visible(path)} was deleted, or has not reached this node.</Empty>
                <LastVersions {...props} />
              </>
            );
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
              <DocumentCard {...props} document={document} />
            </>
          );
        }}
      </Await>
    </section>
  );
}

function Documents(props: ViewProps): JSX.Element {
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
          <div class="shelf">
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

export function StateView(props: ViewProps): JSX.Element {
  return (
    <>
      {!props.session.readOnly && <NewDocument {...props} />}
      <Documents {...props} />
    </>
  );
}
