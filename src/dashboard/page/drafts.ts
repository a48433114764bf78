// What has been typed and not saved. It lasts as long as the tab, through navigation, a reload and a lost session.
const PREFIX = "fleetmem.draft.";

export interface Draft {
  /** Undefined while it has not been touched. */
  text: string | undefined;
  /** The other fields of its form, by name. */
  fields?: Record<string, string | undefined>;
  /** The version on which typing began. */
  base: string | undefined;
}

export function draftOf(name: string): Draft | undefined {
  return JSON.parse(sessionStorage.getItem(PREFIX + name) ?? "null") ?? undefined;
}

export function saveDraft(name: string, draft: Draft): void {
  sessionStorage.setItem(PREFIX + name, JSON.stringify(draft));
}

export function dropDraft(name: string): void {
  sessionStorage.removeItem(PREFIX + name);
}
