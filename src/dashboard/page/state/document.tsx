import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { InputOf } from "../../../catalog.js";
import type { Document } from "../../../features/documents/report.js";
import { ApiError, call } from "../api.js";
import { useAction, useLoad } from "../loading.js";
import { Creator, type Edited, Editor, type EditorField, useEditor } from "../parts/editor.js";
import { History } from "../parts/history.js";
import { Markdown } from "../parts/markdown.js";
import { Ago, Await, Failure } from "../parts/notices.js";
import { go } from "../route.js";
import type { ViewProps } from "../view.js";
import { visible } from "../wording.js";

function holdingFields(owner: string, open: boolean): EditorField[] {
  return [
    { name: "owner", label: "Owner", value: owner, required: true },
    { name: "open", label: "Anyone may append", type: "checkbox", value: open ? "on" : "" },
  ];
}

function inputOf({ text, base, allowSecret, fields: { owner, open } }: Edited): Omit<InputOf<"stateWrite">, "path"> {
  return { text, base, allowSecret, owner, open: open === undefined ? undefined : open !== "" };
}

export function NewDocument({ workspace, session, wrote }: ViewProps): JSX.Element {
  const create = async (edited: Edited): Promise<void> => {
    const input = { ...inputOf(edited), path: edited.fields.path ?? "" };
    const { path, warnings = [] } = await call("stateWrite", input, { workspace }).catch(refuseTaken);
    wrote([`Created ${path}.`, ...warnings].join(" "));
    go("state", { w: workspace, path });
  };
  const fields = [{ name: "path", label: "Path", required: true }, ...holdingFields(session.agent, false)];
  return (
    <Creator
      title="New document"
      name={`${workspace}:document`}
      label="Text, in Markdown"
      verb="Create"
      fields={fields}
      save={create}
    />
  );
}

function refuseTaken(error: unknown): never {
  if (!(error instanceof ApiError && ["stale_base", "not_owner"].includes(error.body.code))) throw error;
  const hint = "Choose another path, or open that document and edit it.";
  throw new ApiError({ code: "invalid_input", message: "A document has that path already.", hint });
}

function Versions({ workspace, revision, path }: ViewProps & { path: string }): JSX.Element {
  const loaded = useLoad(path, revision, () => call("stateHistory", { path }, { workspace }));
  return <Await loaded={loaded}>{({ versions }) => <History versions={versions} />}</Await>;
}

/** Of a document that is gone, so that it can be written again. */
export function LastVersions({ workspace, revision, path }: ViewProps & { path: string }): JSX.Element | null {
  const { data } = useLoad(path, revision, () => call("stateHistory", { path }, { workspace }));
  return data ? (
    <div class="card">
      <History versions={data.versions} />
    </div>
  ) : null;
}

export function DocumentCard(props: ViewProps & { document: Document }): JSX.Element {
  const { document, workspace, session, wrote } = props;
  const { path, owner, open, text, version } = document;
  const name = `${workspace}/${path}`;
  const [showsHistory, setShowsHistory] = useState(false);
  const [isOpen, setOpen] = useEditor(name);
  const action = useAction();
  // The card of a conflict has the editor, and its draft.
  const mayEdit = !session.readOnly && document.conflicts.length === 0;
  const asOwner = { workspace, agent: owner };
  const save = async (edited: Edited): Promise<void> => {
    const { warnings = [] } = await call("stateWrite", { ...inputOf(edited), path }, asOwner);
    wrote([`Saved ${path}.`, ...warnings].join(" "));
  };
  const remove = async (): Promise<void> => {
    await call("stateDelete", { path, base: version }, asOwner);
    wrote(`Deleted ${path}.`, () => call("stateWrite", { path, text, owner, open, allowSecret: true }, asOwner));
  };
  return (
    <article class="card">
      <div class="title">
        <h2>{visible(path)}</h2>
        <div class="actions">
          {mayEdit && !isOpen && (
            <>
              <button type="button" class="quiet" onClick={() => setOpen(true)}>
                Edit
              </button>
              <button type="button" class="quiet" onClick={() => action.run(remove)}>
                Delete
              </button>
            </>
          )}
          <button
            type="button"
            class="quiet"
            aria-pressed={showsHistory}
            onClick={() => setShowsHistory(!showsHistory)}
          >
            History
          </button>
        </div>
      </div>
      <p class="meta">
        <span class="badge busy">owner {visible(owner)}</span>
        {open && <span class="badge idle">anyone may append</span>}
        <span>
          changed by {visible(document.updatedBy)} <Ago at={document.updatedAt} />
        </span>
      </p>
      <Failure error={action.error} />
      {mayEdit && isOpen && (
        <>
          <Editor
            {...{ name, text, save }}
            label="Text, in Markdown"
            verb="Save"
            fields={holdingFields(owner, open)}
            base={version}
            close={() => setOpen(false)}
          />
          <p class="muted">{visible(`You write as ${owner}. The audit trail names you in the session.`)}</p>
        </>
      )}
      {showsHistory ? <Versions {...props} path={path} /> : <Markdown text={text} />}
    </article>
  );
}
