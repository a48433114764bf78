import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { ApiError, now } from "../api.js";
import type { Loaded } from "../loading.js";
import { ago, clip, dateAndTime, visible } from "../wording.js";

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

/** What to do in the page, where the node's hint speaks of flags or of an operation's fields. */
const HINTS: Record<string, string> = {
  identity_required: "Give one, then try again.",
  secret_detected: "Say where the credential is kept, not its value.",
  stale_base: "Read what it says now, then try again.",
};
const FILTER_LABELS: Record<string, string> = { query: "Search", search: "Search", tag: "Tag", after: "Page" };

/** The node names a field as its API does, and `labelOf` as the form does. */
function inPageWords({ code, message, hint }: ApiError["body"], labelOf: (field: string) => string): [string, string] {
  const fields = /^(Invalid input|Too large): /.test(message);
  const said = fields
    ? message.replace(/(^[^:]+: |; )"(\w+)[.\d]*"/g, (_, lead, field) => `${lead}“${labelOf(field)}”`)
    : message.replace("Missing identity:", "This needs a real name:");
  return [said, HINTS[code] ?? (/^The fields are:|`after`/.test(hint) ? "Correct it, then try again." : hint)];
}

export function Failure(props: { error: unknown; labelOf?: (field: string) => string }): JSX.Element | null {
  const { error, labelOf = (field) => FILTER_LABELS[field] ?? field } = props;
  if (!error) return null;
  const [message, hint] =
    error instanceof ApiError ? inPageWords(error.body, labelOf) : [String(error), "Reload the page."];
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
  if (at === null) return <span>never</span>;
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      <span>{dateAndTime(at, now())}</span> <span>({ago(at, now())})</span>
    </time>
  );
}

/** The start of a text, and a button for the rest. */
export function LongText({ text, shown = 2000 }: { text: string; shown?: number }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  return (
    <p class="text">
      {shown + Number(isWhole) > 0 && visible(isWhole ? text : clip(text, shown))}
      {text.length > shown && (
        <button type="button" class="quiet" onClick={() => setWhole(!isWhole)}>
          {isWhole ? "Show less" : "Show the whole text"}
        </button>
      )}
    </p>
  );
}
