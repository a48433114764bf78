import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { OutputOf } from "../../../catalog.js";
import type { AuditEntry } from "../../../features/maintenance/audit/entries.js";
import { phraseOf } from "../../../features/maintenance/audit/wording.js";
import { shortId } from "../../../names.js";
import { call, now } from "../api.js";
import { useAction, useLoad } from "../loading.js";
import { Choose, Field, Filters, Pager, Since } from "../parts/filters.js";
import { Ago, Await, Empty, Failure, Hint } from "../parts/notices.js";
import { Table } from "../parts/table.js";
import { recordHref } from "../route.js";
import type { ViewProps } from "../view.js";
import { clip, plural, visible } from "../wording.js";

const PAGE = 50;
const ACTIONS = {
  "": "Any action",
  put: "Wrote",
  append: "Appended",
  forget: "Forgot, deleted or closed",
  purge: "Purged",
};
const KINDS = {
  "": "Any kind",
  memory: "Memories",
  document: "Documents",
  proposal: "Proposals",
  decision: "Decisions",
  task: "Tasks",
  message: "Messages",
  settings: "Workspace settings",
  grant: "Joins",
  revocation: "Revocations",
  voters: "Voters",
};

export function Change({ entry: { workspace, action, kind, id, about, step } }: { entry: AuditEntry }): JSX.Element {
  const name = visible(clip(about ?? (kind === "settings" || kind === "voters" ? "" : shortId(id)), 80));
  const href = workspace === null ? undefined : recordHref(workspace, kind, id, about);
  return (
    <>
      {phraseOf({ action, kind })} {href ? <a href={href}>{name}</a> : name}
      {step && <span class="muted"> {visible(clip(step, 80))}</span>}
    </>
  );
}

type Verdict = OutputOf<"verify"> & { at: string };

function Verification({ node }: { node: string }): JSX.Element {
  const name = `fleetmem.verified.${node}`;
  const [verdict, setVerdict] = useState<Verdict | null>(() => JSON.parse(localStorage.getItem(name) ?? "null"));
  const action = useAction();
  const verify = async (): Promise<void> => {
    const found = { ...(await call("verify", {})), at: new Date(now()).toISOString() };
    localStorage.setItem(name, JSON.stringify(found));
    setVerdict(found);
  };
  return (
    <section class={`card flagged ${verdict ? (verdict.ok ? "good" : "bad") : "idle"}`}>
      <div class="title">
        <div role="status">
          <h2>
            {verdict
              ? verdict.ok
                ? `${plural(verdict.frames, "frame")} verified`
                : `Verification found ${plural(verdict.problemCount, "problem")}`
              : "Check that history is intact"}
          </h2>
          <p class="muted">
            {verdict ? (
              <>
                Signatures, chains, grants, bodies, views and receipts were checked <Ago at={verdict.at} />.
              </>
            ) : (
              "Every change is signed and chained. Verifying reads this node's whole log."
            )}
          </p>
        </div>
        <button type="button" class="primary" onClick={() => action.run(verify)}>
          {action.isBusy ? "Verifying…" : "Verify now"}
        </button>
      </div>
      <Failure error={action.error} />
      {verdict?.problems.map(({ check, message }, index) => (
        <p key={index} class="notice bad">
          <strong>{check}:</strong> {visible(message)}
        </p>
      ))}
      {verdict?.hint && (
        <p>
          <Hint text={verdict.hint} />
        </p>
      )}
    </section>
  );
}

export function AuditView({ status, params, revision }: ViewProps): JSX.Element {
  const { workspace, by, about, search, action, kind, since, after } = params;
  const filters = { workspace, by, about, search, action, kind, since };
  const loaded = useLoad([filters, after], revision, () =>
    call("audit", { ...filters, after: after ? Number(after) : undefined, limit: PAGE }),
  );
  return (
    <>
      <Verification node={status.fingerprint} />
      <Filters view="audit" params={params}>
        <Field name="search" label="Part of a name, path or action, or an id" wide />
        <Choose name="action" label="Action" options={Object.entries(ACTIONS)} />
        <Choose name="kind" label="Kind" options={Object.entries(KINDS)} />
        <Choose
          name="workspace"
          label="Workspace"
          options={[["", "All workspaces"], ...status.workspaces.map(({ name }): [string, string] => [name, name])]}
        />
        <Since />
      </Filters>
      <Await loaded={loaded}>
        {({ entries, next }) =>
          entries.length === 0 ? (
            <Empty title={Object.values(filters).some(Boolean) ? "Nothing matches" : "No changes yet"}>
              Each write is listed here with who made it, where and when.
            </Empty>
          ) : (
            <section class="card" aria-label="Changes">
              <Table
                columns={["When", "Agent", "Change", "Record", "Workspace", "Session", "Signed by"]}
                rows={entries.map((entry) => [
                  <Ago key="at" at={entry.at} />,
                  <strong key="agent">{visible(entry.agent || "–")}</strong>,
                  <Change key="change" entry={entry} />,
                  <code key="id" title={entry.id}>
                    {shortId(entry.id)}
                  </code>,
                  visible(entry.workspace ?? "the roster"),
                  visible(clip(entry.session || "–", 40)),
                  <span key="node" title={entry.fingerprint}>
                    {visible(entry.node)}
                  </span>,
                ])}
              />
              <Pager view="audit" params={params} next={next} />
            </section>
          )
        }
      </Await>
    </>
  );
}
