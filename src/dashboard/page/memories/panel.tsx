import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { shortId } from "../../../names.js";
import type { Memory } from "../../../records/report.js";
import { ApiError, call } from "../api.js";
import { draftOf } from "../drafts.js";
import { useAction, useLoad } from "../loading.js";
import { Editor, Unsaved } from "../parts/forms.js";
import { History } from "../parts/history.js";
import { Ago, Await, Failure } from "../parts/notices.js";
import { useFocusOnOpen } from "../parts/placement.js";
import { go, hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { visible } from "../wording.js";
import { MemoryConflict, versionsOf } from "./conflict.js";

function Current(props: ViewProps & { memory: Memory }): JSX.Element {
  const { memory, session, workspace, wrote } = props;
  const { id, text, conflicts, meta } = memory;
  const name = `${workspace}/${id}`;
  const [mode, setMode] = useState<"revising" | "forgetting" | undefined>(draftOf(name) && "revising");
  const action = useAction(() => setMode(undefined));
  const revise = async (next: string, versions?: string): Promise<void> => {
    await call("revise", { id, text: next, seen: versions?.split(",") }, { workspace });
    wrote(conflicts.length > 0 ? "Resolved the conflict." : "Revised the memory.");
  };
  const forget = async (): Promise<void> => {
    await call("forget", { id }, { workspace });
    wrote("Forgot the memory.");
  };
  return (
    <>
      <p class="text lead">{visible(text)}</p>
      <p class="meta">
        <strong>{visible(memory.subject)}</strong>
        <span>by {visible(memory.agent)}</span>
        <Ago at={memory.at} />
        {memory.expiresAt && (
          <span>
            expires <Ago at={memory.expiresAt} />
          </span>
        )}
      </p>
      {Object.keys(meta).length > 0 && <pre>{visible(JSON.stringify(meta, null, 2))}</pre>}
      {conflicts.length > 0 && <MemoryConflict {...props} />}
      <Failure error={action.error} />
      {mode === "revising" && (
        <Editor
          name={name}
          label="New text"
          verb="Save"
          text={text}
          base={versionsOf(memory)}
          save={revise}
          close={() => setMode(undefined)}
        />
      )}
      {mode === "forgetting" && (
        <p class="notice warn" role="alert">
          Every node will forget it. You can restore it within the retention window.
        </p>
      )}
      {!session.readOnly && mode !== "revising" && (
        <div class="actions">
          <button type="button" onClick={() => setMode(mode ? undefined : "revising")}>
            {mode ? "Cancel" : "Revise"}
          </button>
          <button type="button" class="danger" onClick={() => (mode ? action.run(forget) : setMode("forgetting"))}>
            {mode ? "Forget on every node" : "Forget"}
          </button>
        </div>
      )}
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
            <h3>History</h3>
            <History versions={versions} />
          </>
        )}
      </Await>
    </section>
  );
}
