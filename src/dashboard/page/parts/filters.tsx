import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { go, hrefOf, type Params } from "../route.js";
import { visible } from "../wording.js";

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

/** `options` has the words for each value. The one for "" comes first. */
export function Choose({
  label,
  name,
  options,
}: {
  label: string;
  name: string;
  options: [string, string][];
}): JSX.Element {
  return (
    <select name={name} aria-label={label}>
      {options.map(([value, words]) => (
        <option key={value} value={value}>
          {visible(words)}
        </option>
      ))}
    </select>
  );
}

const PERIODS = { "": "Any time", "1h": "Last hour", "1d": "Last day", "7d": "Last week", "30d": "Last 30 days" };

export function Since(): JSX.Element {
  return <Choose name="since" label="Since" options={Object.entries(PERIODS)} />;
}

export function Pager(props: {
  view: string;
  params: Params;
  next: string | number | null;
  words?: [string, string] | undefined;
}): JSX.Element {
  const { view, params, next, words = ["Newest", "Older"] } = props;
  return (
    <p class="pager">
      {params.after && <a href={hrefOf(view, { ...params, after: undefined })}>← {words[0]}</a>}
      {next !== null && <a href={hrefOf(view, { ...params, after: String(next) })}>{words[1]} →</a>}
    </p>
  );
}
