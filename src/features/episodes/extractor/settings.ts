import type { Workspace } from "../../../names.js";
import { setting } from "../../../store/settings.js";
import type { Store } from "../../../store/store.js";
import { isElsewhere } from "../../recall/embeddings/provider.js";

export interface ExtractorSettings {
  url: string;
  /** A server with one model needs no name. */
  model: string | null;
  keyFile: string | null;
  personal: "local" | "withheld" | "sent";
}

/** Undefined while the extractor is off. */
export function extractorOf(store: Store): ExtractorSettings | undefined {
  const url = setting(store, "extractor.url");
  if (url === null) return undefined;
  const personal = !isElsewhere(url) ? "local" : setting(store, "extractor.personal") ? "sent" : "withheld";
  return { url, model: setting(store, "extractor.model"), keyFile: setting(store, "extractor.keyFile"), personal };
}

export function mayRead(store: Store, { personal }: ExtractorSettings, workspace: Workspace): boolean {
  return personal !== "withheld" || setting(store, `local/${workspace}`) !== "personal";
}

/** What its user must know of an extractor on another machine. */
export const PERSONAL_NOTICES: Record<ExtractorSettings["personal"], string | undefined> = {
  local: undefined,
  withheld:
    "Personal episodes, which hooks store, are not sent to an extractor on another machine. To send them, set extractor.personal to true.",
  sent: "Personal episodes, which hooks store, are sent to another machine with related personal memories, because extractor.personal is true.",
};
