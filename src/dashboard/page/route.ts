import { useEffect, useState } from "preact/hooks";

export type Params = Record<string, string | undefined>;

/** All that a view shows is named in the fragment, as in `#/memories?w=ops&q=vpn`, so every screen has a link. */
export interface Route {
  view: string;
  params: Params;
}

function currentRoute(): Route {
  const [, view, query] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view: view || "fleet", params: Object.fromEntries(new URLSearchParams(query)) };
}

export function hrefOf(view: string, params: Params = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]));
  return `#/${view}${query.size > 0 ? `?${query}` : ""}`;
}

export function go(view: string, params: Params): void {
  location.hash = hrefOf(view, params);
}

/** Where a record of any kind is shown. `about` is its path or label. */
export function recordHref(w: string, kind: string, id: string, about: string | null): string | undefined {
  if (kind === "memory") return hrefOf("memories", { w, id });
  if (kind === "task" || kind === "message") return hrefOf(`${kind}s`, { w });
  if (about === null) return undefined;
  if (kind === "decision") return hrefOf("decisions", { w, q: about });
  return kind === "document" || kind === "proposal" ? hrefOf("state", { w, path: about }) : undefined;
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
