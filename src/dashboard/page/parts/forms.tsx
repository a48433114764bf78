import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { draftOf, dropDraft, saveDraft } from "../drafts.js";
import { useAction } from "../loading.js";
import { go, hrefOf, type Params } from "../route.js";
import { visible } from "../wording.js";
import { Failure } from "./notices.js";
import { useSeen } from "./seen.js";

/** Its fields become the route's parameters. */
export function Filters(props: { view: string; params: Params; children: ComponentChildren }): JSX.Element {
  const { view, params } = props;
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    for (const field of form.current?.querySelectorAll<HTMLInputElement>("[name]") ?? []) {
      if (field.type === "checkbox") field.checked = !!params[field.name];
      else field.value = params[field.name] ?? "";
    }
  }, [JSON.stringify(params)]);
  const apply = (event: Event): void => {
    event.preventDefault();
    go(view, { w: params.w, ...(Object.fromEntries(new FormData(form.current ?? undefined)) as Params) });
  };
  return (
    <search>
      <form
        ref={form}
        class="filters"
        onSubmit={apply}
        onChange={(event) => (event.target as Element).matches("select, [type=checkbox]") && apply(event)}
      >
        {props.children}
        <button type="submit">Search</button>
      </form>
    </search>
  );
}

export function Field({ label, name, wide }: { label: string; name: string; wide?: boolean }): JSX.Element {
  return <input type="search" name={name} aria-label={label} placeholder={label} class={wide ? "wide" : undefined} />;
}

export function Since(): JSX.Element {
  return (
    <select name="since" aria-label="Since">
      <option value="">Any time</option>
      <option value="1h">Last hour</option>
      <option value="1d">Last day</option>
      <option value="7d">Last week</option>
      <option value="30d">Last 30 days</option>
    </select>
  );
}

export function Pager(props: {
  view: string;
  params: Params;
  next: string | number | null;
  words?: [string, string];
}): JSX.Element {
  const { view, params, next, words = ["Newest", "Older"] } = props;
  return (
    <p class="pager">
      {params.after && <a href={hrefOf(view, { ...params, after: undefined })}>← {words[0]}</a>}
      {next !== null && <a href={hrefOf(view, { ...params, after: String(next) })}>{words[1]} →</a>}
    </p>
  );
}

interface EditorProps {
  /** Of its draft. */
  name: string;
  label: string;
  text: string;
  /** The version that `text` came from. A save names the one that editing began on, whatever has arrived since. */
  base?: string;
  verb: string;
  save(text: string, base: string | undefined): Promise<unknown>;
  close(): void;
}

/** What was typed stays until it is saved or cancelled. */
export function Editor(props: EditorProps): JSX.Element {
  const [draft] = useState(() => draftOf(props.name));
  const [text, setText] = useState(draft?.text ?? props.text);
  const { version: base, isOutdated, notice } = useSeen(props.base, draft?.base);
  const type = (typed: string): void => {
    setText(typed);
    saveDraft(props.name, { text: typed, base });
  };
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
    action.run(() => props.save(text, base));
  };
  return (
    <form class="stack" onSubmit={submit}>
      <label>
        {props.label}
        <textarea
          ref={area}
          value={text}
          required
          rows={Math.min(Math.max(props.text.split("\n").length + 1, 4), 20)}
          onInput={(event) => type(event.currentTarget.value)}
        />
      </label>
      {!action.isBusy && notice}
      <Failure error={action.error} />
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

/** A draft whose record can no longer take it. */
export function Unsaved({ name }: { name: string }): JSX.Element | null {
  const [, redraw] = useState({});
  const discard = (): void => {
    dropDraft(name);
    redraw({});
  };
  const draft = draftOf(name);
  if (!draft) return null;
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
