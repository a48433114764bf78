import type { JSX } from "preact";
import { shortId } from "../../../names.js";
import type { Memory } from "../../../records/report.js";
import { ApiError, call } from "../api.js";
import { useAction, useLoad } from "../loading.js";
import { type Edited, Editor, Unsaved, useEditor } from "../parts/editor.js";
import { History } from "../parts/history.js";
import { Await, Failure } from "../parts/notices.js";
import { useFocusOnOpen } from "../parts/placement.js";
import { go, hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { visible } from "../wording.js";
import { Chain } from "./chain.js";
import { MemoryConflict, versionsOf } from "./conflict.js";
import { curate } from "./curating.js";
import { Facts } from "./facts.js";
import { memoryFields, memoryInput } from "./fields.js";

function Current(props: ViewProps & { memory: Memory }): JSX.Element {
  const { memory, session, workspace, wrote } = props;
  const { id, text, conflicts, meta } = memory;
  const name = `${workspace}/${id}`;
  const [isRevising, setRevising] = useEditor(name);
  const action = useAction();
  const revise = async (edited: Edited): Promise<void> => {
    const changes = { ...memoryInput(edited, "never"), newSubject: edited.fields.subject };
    await call("revise", { id, ...changes, seen: edited.base?.split(",") }, { workspace });
    wrote(conflicts.length > 0 ? "Resolved the conflict." : "Revised the memory.");
  };
  const forget = async (): Promise<void> => {
    if (conflicts.length === 0) return curate({ workspace, action: "forget", ids: [id] }, wrote);
    if (!confirm("Forget every side of this conflict? Restoring it brings back only one.")) return;
    await call("forget", { id }, { workspace });
    wrote("Forgot the memory.");
  };
  return (
    <>
      <p class="text lead">{visible(text)}</p>
      <Facts memory={memory} />
      {Object.keys(meta).length > 0 && <pre>{visible(JSON.stringify(meta, null, 2))}</pre>}
      {conflicts.length > 0 && <MemoryConflict {...props} />}
      <Failure error={action.error} />
      {isRevising && (
        <Editor
          name={name}
          label="New text"
          verb="Save"
          text={text}
          fields={memoryFields(memory)}
          base={versionsOf(memory)}
          save={revise}
          close={() => setRevising(false)}
        />
      )}
      {!session.readOnly && !isRevising && memory.kind === "memory" && (
        <div class="actions">
          <button type="button" onClick={() => setRevising(true)}>
            Revise
          </button>
          <button type="button" class="danger" onClick={() => action.run(forget)}>
            Forget
          </button>
        </div>
      )}
      {(memory.replacedBy || memory.replaces.length > 0) && memory.kind === "memory" && <Chain {...props} id={id} />}
    </>
  );
}

export function MemoryPanel(props: ViewProps & { id: string }): JSX.Element {
  const { id, session, workspace, params, revision, wrote } = props;
  const panel = useFocusOnOpen();
  const action = useAction();
  const loaded = useLoad(id, revision, async () => {
    const current = call("get", { id }, { workspace }).catch((error) => {
      if (!(error instanceof ApiError && error.body.code === "not_found")) throw error;
    });
    const [history, memory] = await Promise.all([call("history", { id }, { workspace }), current]);
    return { ...history, memory };
  });
  const restore = async (): Promise<void> => {
    const restored = await call("restore", { id }, { workspace });
    wrote("Restored the memory.");
    go("memories", { ...params, id: restored.id });
  };
  return (
    <section ref={panel} tabIndex={-1} class="card panel" aria-label="Memory">
      <div class="title">
        <h2>
          Memory <code>{visible(shortId(id))}</code>
        </h2>
        <a href={hrefOf("memories", params)}>Close</a>
      </div>
      <Await loaded={loaded}>
        {({ memory, forgotten, versions }) => (
          <>
            {memory ? (
              <Current {...props} memory={memory} />
            ) : (
              <p class="notice idle">
                {forgotten ? "This memory is forgotten." : "This memory has expired, or its text has not arrived."}
              </p>
            )}
            {!memory && <Unsaved name={`${workspace}/${id}`} />}
            <Failure error={action.error} />
            {forgotten && !session.readOnly && versions.some(({ text }) => text !== null) && (
              <div class="actions">
                <button type="button" class="primary" onClick={() => action.run(restore)}>
                  Restore
                </button>
              </div>
            )}
            <History versions={versions} />
          </>
        )}
      </Await>
    </section>
  );
}
