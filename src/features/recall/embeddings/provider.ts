import { dirname, resolve } from "node:path";
import { LIMITS } from "../../../limits.js";
import { setting } from "../../../store/settings.js";
import type { Store } from "../../../store/store.js";
import type { Embedder } from "./embedder.js";
import { isPlain, usageOf } from "./families.js";
import { needsDownload } from "./local/model-files.js";

export const DEFAULT_MODELS = { local: "Xenova/all-MiniLM-L6-v2", openai: "text-embedding-3-small" } as const;

export type Provider =
  | { provider: "local"; model: string; dir: string; home: string; idleMs: number }
  | { provider: "openai"; model: string; url: string | null; keyFile: string | null };

export function localProvider(store: Store, model: string): Provider {
  const home = dirname(store.file);
  const dir = resolve(home, setting(store, "embeddings.dir") ?? "embeddings");
  return { provider: "local", model, dir, home, idleMs: setting(store, "embeddings.idle") };
}

/** What the node's settings ask for. Undefined if embeddings are off. */
export function providerOf(store: Store): Provider | undefined {
  const provider = setting(store, "embeddings.provider");
  if (provider === "none") return undefined;
  const model = setting(store, "embeddings.model") ?? DEFAULT_MODELS[provider];
  return provider === "local"
    ? localProvider(store, model)
    : { provider, model, url: setting(store, "embeddings.url"), keyFile: setting(store, "embeddings.keyFile") };
}

/**
 * The name that vectors are stored under. A server that moves to another address keeps its vectors. Release 1 used
 * every model plainly, so its vectors of the others are made again.
 */
export function spaceName({ provider, model }: Provider): string {
  return `${provider}:${model}${isPlain(usageOf(model)) ? "" : " as trained"}`;
}

/** How long a request may take before the embedder is taken to hang. */
export function allowanceOf(provider: Provider): number {
  return provider.provider === "local" && needsDownload(provider) ? LIMITS.modelDownloadMs : LIMITS.embedderRequestMs;
}

/** Whether a server's address is not this machine's. */
export function isElsewhere(url: string): boolean {
  return !/^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

export function leavesMachine(provider: Provider): boolean {
  return provider.provider !== "local" && provider.url !== null && isElsewhere(provider.url);
}

export async function openEmbedder(provider: Provider): Promise<Embedder> {
  if (provider.provider === "local") return new (await import("./local/local-model.js")).LocalModel(provider);
  // There is no default address: memories go to no server that the user has not named.
  const { url } = provider;
  if (!url) throw new Error("No address is set. Run: fleetmem config set embeddings.url URL");
  return new (await import("./endpoint.js")).EndpointEmbedder({ ...provider, url });
}
