import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError } from "../api.js";
import { type Draft, draftOf, dropDraft, saveDraft } from "../drafts.js";
import { useAction } from "../loading.js";
import { visible } from "../wording.js";
import { Diff } from "./diff.js";
import { Failure } from "./notices.js";
import { useSeen } from "./seen.js";

export interface EditorField {
  /** As the operation calls it. An error then names the field by its label. */
  name: string;
  label: string;
  /** A ticked checkbox has the value "on". */
  type?: "checkbox" | "datetime-local";
  value?: string | undefined;
  required?: boolean;
}

export interface Edited extends Draft {
  text: string;
  /** Only those that were touched, so that a save undoes no change to the others. */
  fields: Record<string, string | undefined>;
  allowSecret: true | undefined;
}

interface EditorProps {
  /** Of its draft. */
  name: string;
  label: string;
  text: string;
  fields?: EditorField[];
  /** The version that `text` came from. A save names the one that editing began on, whatever has arrived since. */
  base?: string;
  verb: string;
  save(edited: Edited): Promise<unknown>;
  close(): void;
}

/** Whether the editor with this name is open. It starts so if it has a draft. */
export function useEditor(name: string): [isOpen: boolean, setOpen: (isOpen: boolean) => void] {
  return useState(draftOf(name) !== undefined);
}

/** What was typed stays until it is saved or cancelled. */
export function Editor({ fields = [], ...props }: EditorProps): JSX.Element {
  const [draft] = useState(() => draftOf(props.name));
  const [typed, setTyped] = useState({ text: draft?.text, fields: draft?.fields ?? {} });
  const [isNoSecret, setNoSecret] = useState(false);
  const { version: base, isOutdated, notice } = useSeen(props.base, draft?.base);
  const text = typed.text ?? props.text;
  const type = (next: typeof typed): void => {
    setTyped(next);
    saveDraft(props.name, { ...next, base });
  };
  useEffect(() => void (draftOf(props.name) && saveDraft(props.name, { ...typed, base })), [base]);
  const area = useRef<HTMLTextAreaElement>(null);
  const close = (): void => {
    // Otherwise the keyboard would start again from the top of the page.
    area.current?.closest<HTMLElement>("[tabindex]")?.focus({ preventScroll: true });
    dropDraft(props.name);
    props.close();
  };
  const action = useAction(close);
  useEffect(() => area.current?.focus(), []);
  const submit = (event: Event): void => {
    event.preventDefault();
    action.run(() => props.save({ text, base, fields: typed.fields, allowSecret: isNoSecret || undefined }));
  };
  const input = ({ name, label, type: kind, required, value: given = "" }: EditorField): JSX.Element => {
    const value = typed.fields[name] ?? given;
    const set = (next: string): void => type({ ...typed, fields: { ...typed.fields, [name]: next } });
    return kind === "checkbox" ? (
      <label key={name} class="inline">
        <input type="checkbox" checked={!!value} onChange={() => set(value ? "" : "on")} /> {label}
      </label>
    ) : (
      <label key={name}>
        {label}
        <input {...{ value, required, type: kind as "text" }} onInput={(event) => set(event.currentTarget.value)} />
      </label>
    );
  };
  const labels = Object.fromEntries(fields.map(({ name, label }) => [name, label]));
  const isSuspect = action.error instanceof ApiError && action.error.body.code === "secret_detected";
  return (
    <form class="stack" onSubmit={submit}>
      <label>
        {props.label}
        <textarea
          ref={area}
          value={text}
          required
          rows={Math.min(Math.max(props.text.split("\n").length + 1, 4), 20)}
          onInput={(event) => type({ ...typed, text: event.currentTarget.value })}
        />
      </label>
      {fields.length > 0 && <div class="fields">{fields.map(input)}</div>}
      {!action.isBusy && isOutdated && text !== props.text && (
        <Diff left={{ title: "As it is now", text: props.text }} right={{ title: "What saving would make it", text }} />
      )}
      {!action.isBusy && notice}
      <Failure error={action.error} labelOf={(name) => labels[name] ?? props.label} />
      {(isSuspect || isNoSecret) && (
        <label class="inline">
          <input type="checkbox" checked={isNoSecret} onChange={() => setNoSecret(!isNoSecret)} /> It is no secret
        </label>
      )}
      <div class="actions">
        <button type="submit" class="primary" disabled={action.isBusy || isOutdated}>
          {props.verb}
        </button>
        <button type="button" onClick={close}>
          Cancel
        </button>
      </div>
    </form>
  );
}

/** A button that opens an editor for something new. */
export function Creator({ title, ...props }: Omit<EditorProps, "close" | "text"> & { title: string }): JSX.Element {
  const [isOpen, setOpen] = useEditor(props.name);
  return (
    <div class={isOpen ? "card creator" : "creator"} tabIndex={-1}>
      {isOpen ? (
        <Editor {...props} text="" close={() => setOpen(false)} />
      ) : (
        <button type="button" class="primary" onClick={() => setOpen(true)}>
          {title}
        </button>
      )}
    </div>
  );
}

/** A draft whose record can no longer take it. */
export function Unsaved({ name }: { name: string }): JSX.Element | null {
  const [, redraw] = useState({});
  const discard = (): void => {
    dropDraft(name);
    redraw({});
  };
  const draft = draftOf(name);
  if (draft?.text === undefined) return null;
  return (
    <div class="stack">
      <p class="notice warn">You typed this, and it was not saved.</p>
      <pre>{visible(draft.text)}</pre>
      <div class="actions">
        <button type="button" onClick={discard}>
          Discard
        </button>
      </div>
    </div>
  );
}
