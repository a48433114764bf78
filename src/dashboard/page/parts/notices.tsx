import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { ApiError, now } from "../api.js";
import type { Loaded } from "../loading.js";
import { ago, visible } from "../wording.js";

const COPIED_MS = 1500;

export function Command({ text }: { text: string }): JSX.Element {
  const [isCopied, setCopied] = useState(false);
  const shown = visible(text);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(shown);
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  };
  return (
    <div class="command">
      <code>{shown}</code>
      {isSecureContext && (
        <button type="button" class="quiet" onClick={copy}>
          {isCopied ? "Copied" : "Copy"}
        </button>
      )}
    </div>
  );
}

/** A message in which commands stand between backticks. */
export function Hint({ text }: { text: string }): JSX.Element {
  return (
    <>
      {visible(text)
        .split("`")
        .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
    </>
  );
}

export function Failure({ error }: { error: unknown }): JSX.Element | null {
  if (!error) return null;
  const { message, hint } =
    error instanceof ApiError ? error.body : { message: String(error), hint: "Reload the page." };
  return (
    <p class="notice bad" role="alert">
      <strong>{visible(message)}</strong> <Hint text={hint} />
    </p>
  );
}

export function Loading(): JSX.Element {
  return (
    <p class="loading" aria-busy="true">
      Loading…
    </p>
  );
}

/** What was loaded, or why it was not. */
export function Await<Data>(props: { loaded: Loaded<Data>; children(data: Data): ComponentChildren }): JSX.Element {
  const { data, error } = props.loaded;
  // The shell already says when the node is out of reach.
  const isOffline = error instanceof ApiError && error.body.code === "offline";
  return (
    <>
      <Failure error={!(isOffline && data !== undefined) && error} />
      {data === undefined ? !error && <Loading /> : props.children(data)}
    </>
  );
}

export function Empty(props: { title: string; command?: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="card empty">
      <h2>{props.title}</h2>
      <p class="muted">{props.children}</p>
      {props.command && <Command text={props.command} />}
    </div>
  );
}

export function Ago({ at }: { at: string | null }): JSX.Element {
  return (
    <time dateTime={at ?? undefined} title={at ? new Date(at).toLocaleString() : undefined}>
      {ago(at, now())}
    </time>
  );
}
