import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { OutputOf } from "../../../catalog.js";
import type { AuditEntry } from "../../../features/maintenance/audit/entries.js";
import { shortId } from "../../../names.js";
import { call, now } from "../api.js";
import { useAction, useLoad } from "../loading.js";
import { Field, Filters, Pager, Since } from "../parts/forms.js";
import { Ago, Await, Empty, Failure, Hint } from "../parts/notices.js";
import { Table } from "../parts/table.js";
import { recordHref } from "../route.js";
import type { ViewProps } from "../view.js";
import { clip, plural, visible } from "../wording.js";

const PAGE = 50;
const VERBS: Record<string, string> = {
  put: "wrote",
  append: "appended to",
  forget: "forgot",
  purge: "purged",
  "forget proposal": "closed",
  "forget document": "deleted",
};

export function Change({ entry: { workspace, action, kind, id, about } }: { entry: AuditEntry }): JSX.Element {
  const name = visible(clip(about ?? (kind === "settings" ? "" : shortId(id)), 80));
  const href = workspace === null ? undefined : recordHref(workspace, kind, id, about);
  return (
    <>
      {VERBS[`${action} ${kind}`] ?? VERBS[action] ?? action} {kind} {href ? <a href={href}>{name}</a> : name}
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
  const { workspace, by, about, since, after } = params;
  const filters = { workspace, by, about, since };
  const loaded = useLoad([filters, after], revision, () =>
    call("audit", { ...filters, after: after ? Number(after) : undefined, limit: PAGE }),
  );
  return (
    <>
      <Verification node={status.fingerprint} />
      <Filters view="audit" params={params}>
        <Field name="about" label="Subject, path or label" wide />
        <Field name="by" label="Agent" />
        <select name="workspace" aria-label="Workspace">
          <option value="">All workspaces</option>
          {status.workspaces.map(({ name }) => (
            <option key={name} value={name}>
              {visible(name)}
            </option>
          ))}
        </select>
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
                columns={["When", "Agent", "Change", "Workspace", "Session", "Signed by"]}
                rows={entries.map((entry) => [
                  <Ago key="at" at={entry.at} />,
                  <strong key="agent">{visible(entry.agent || "–")}</strong>,
                  <Change key="change" entry={entry} />,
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
