import type { JSX } from "preact";
import type { Proposal } from "../../../features/documents/proposals.js";
import type { Document } from "../../../features/documents/report.js";
import type { HistoryEntry } from "../../../records/history.js";
import { withAppends } from "../../../text.js";
import { call } from "../api.js";
import { useAction } from "../loading.js";
import { Diff } from "../parts/diff.js";
import { Editor, useEditor } from "../parts/editor.js";
import { Ago, Failure } from "../parts/notices.js";
import { useSeen } from "../parts/seen.js";
import type { ViewProps } from "../view.js";
import { visible } from "../wording.js";

// Only an owner or the governor may decide on these, so the operator acts in that agent's name, and is told so.

function OnBehalf({ agent, session }: ViewProps & { agent: string }): JSX.Element {
  const words = session.readOnly
    ? `It is for ${agent} to decide.`
    : `You decide as ${agent}. The audit trail names you in the session.`;
  return <p class="muted">{visible(words)}</p>;
}

interface Holding {
  owner?: string | undefined;
  open?: boolean | undefined;
}

const wordsFor = ({ owner, open }: Holding): string =>
  visible(`. Owner: ${owner}${open ? ", and anyone may append" : ""}`);

export function ConflictCard(
  props: ViewProps & { document: Document; resolver: string; heads: HistoryEntry[] },
): JSX.Element {
  const { document, resolver: agent, workspace, session, wrote } = props;
  const { path, version, conflicts } = document;
  const holding = { owner: document.shownOwner ?? document.owner, open: document.open };
  const appends = props.heads.flatMap(({ action, text }) => (action === "append" && text) || []);
  const shown = props.heads.find(
    (head) => head.action === "put" && !conflicts.some((other) => other.version === head.version),
  );
  const name = `${workspace}/${path}`;
  const [isMerging, setMerging] = useEditor(name);
  const seen = useSeen(version);
  const action = useAction();
  const resolve = async (
    text: string | undefined,
    base: string | undefined,
    more: Holding & { allowSecret?: true | undefined },
  ): Promise<void> => {
    if (text === undefined) await call("stateDelete", { path, base }, { workspace, agent });
    else await call("stateResolve", { path, text, base, ...more }, { workspace, agent });
    wrote(`Resolved the conflict in ${path}.`);
  };
  const keep = (text: string | undefined, holding: Holding): JSX.Element | false =>
    !session.readOnly && (
      <button
        type="button"
        disabled={action.isBusy || seen.isOutdated}
        onClick={() => action.run(() => resolve(text, seen.version, holding))}
      >
        {text === undefined ? "Delete the document" : "Keep this version"}
      </button>
    );
  return (
    <section class="card flagged warn" aria-label={`Conflict in ${visible(path)}`}>
      <h2>Conflict: {conflicts.length + 1} versions were written without seeing each other</h2>
      {seen.notice}
      {conflicts.map((other) => {
        // Appends belong to every side, and a resolution replaces them too.
        const text = other.text === null ? undefined : withAppends(other.text, appends);
        const differs = text !== undefined && (other.owner !== holding.owner || other.open !== holding.open);
        const fate = other.deleted ? "Deleted" : text === undefined ? "Text not here yet," : "Written";
        return (
          <Diff
            key={other.version}
            left={{
              title: (
                <>
                  Shown now, by {visible(shown?.agent ?? document.updatedBy)}{" "}
                  <Ago at={shown?.at ?? document.updatedAt} />
                  {differs && wordsFor(holding)}
                </>
              ),
              text: document.text,
              action: keep(document.text, holding),
            }}
            right={{
              title: (
                <>
                  {fate} by {visible(other.agent)} <Ago at={other.at} />
                  {differs && wordsFor(other)}
                </>
              ),
              text: text ?? "",
              action: (other.deleted || text !== undefined) && keep(text, { owner: other.owner, open: other.open }),
            }}
          />
        );
      })}
      <Failure error={action.error} />
      {isMerging && (
        <Editor
          name={name}
          label="Merged text"
          verb="Resolve with this text"
          text={document.text}
          base={version}
          save={({ text, base, allowSecret }) => resolve(text, base, { allowSecret })}
          close={() => setMerging(false)}
        />
      )}
      <div class="actions">
        {!session.readOnly && !isMerging && (
          <button type="button" onClick={() => setMerging(true)}>
            Write a merged text
          </button>
        )}
        <OnBehalf {...props} agent={agent} />
      </div>
    </section>
  );
}

export function ProposalCard(props: ViewProps & { proposal: Proposal; document?: Document }): JSX.Element {
  const { proposal, document, workspace, session, wrote } = props;
  const { id, path, proposedBy } = proposal;
  const agent = proposal.owner ?? session.agent;
  const action = useAction();
  const seen = useSeen(document?.version);
  const accept = async (): Promise<void> => {
    // The diff is against this version, so the operator has seen what accepting undoes.
    await call("stateAccept", { id, base: seen.version }, { workspace, agent });
    wrote(`Accepted the proposal for ${path}.`);
  };
  const decline = async (): Promise<void> => {
    await call("stateDecline", { id }, { workspace, agent });
    wrote(`Declined the proposal for ${path}.`);
  };
  return (
    <section class="card flagged busy">
      <div class="title">
        <h2>{visible(`${proposedBy} proposes a change to ${path}`)}</h2>
        <span class="muted">
          <Ago at={proposal.at} />
        </span>
      </div>
      {proposal.reason && <p class="text">{visible(proposal.reason)}</p>}
      {proposal.stale && (
        <p class="notice warn">
          {document ? "The document has changed since. Accepting undoes that change." : "The document is gone."}
        </p>
      )}
      {document && seen.notice}
      <Diff
        left={{ title: "Current", text: document?.text ?? "" }}
        right={{ title: "Proposed", text: proposal.text }}
      />
      <Failure error={action.error} />
      <div class="actions">
        {!session.readOnly && document && (
          <button
            type="button"
            class="primary"
            disabled={action.isBusy || seen.isOutdated}
            onClick={() => action.run(accept)}
          >
            Accept
          </button>
        )}
        {!session.readOnly && (
          <button type="button" disabled={action.isBusy} onClick={() => action.run(decline)}>
            Decline
          </button>
        )}
        <OnBehalf {...props} agent={agent} />
      </div>
    </section>
  );
}
