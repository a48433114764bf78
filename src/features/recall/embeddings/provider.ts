import { dirname, join, resolve } from "node:path";
import { setting } from "../../../store/settings.js";
import type { Store } from "../../../store/store.js";
import type { Embedder } from "./embedder.js";

export const DEFAULT_MODELS = { local: "Xenova/all-MiniLM-L6-v2", openai: "text-embedding-3-small" } as const;

export type Provider =
  | { provider: "local"; model: string; dir: string }
  | { provider: "openai"; model: string; url: string | null; keyFile: string | null };

/** Where the runtime for local models, and the models, are kept. */
export function modelDirOf(store: Store): string {
  const home = dirname(store.file);
  return resolve(home, setting(store, "embeddings.dir") ?? join(home, "embeddings"));
}

/** What the node's settings ask for. Undefined if embeddings are off. */
export function providerOf(store: Store): Provider | undefined {
  const provider = setting(store, "embeddings.provider");
  if (provider === "none") return undefined;
  const model = setting(store, "embeddings.model") ?? DEFAULT_MODELS[provider];
  return provider === "local"
    ? { provider, model, dir: modelDirOf(store) }
    : { provider, model, url: setting(store, "embeddings.url"), keyFile: setting(store, "embeddings.keyFile") };
}

/** The name that vectors are stored under. A server that moves to another address keeps its vectors. */
export function spaceName({ provider, model }: Provider): string {
  return `${provider}:${model}`;
}

export function leavesMachine(provider: Provider): boolean {
  if (provider.provider === "local" || !provider.url) return false;
  return !/^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(new URL(provider.url).hostname);
}

export async function openEmbedder(provider: Provider): Promise<Embedder> {
  if (provider.provider === "local")
    return new (await import("./local-model.js")).LocalModel(provider.model, provider.dir);
  // There is no default address: memories go to no server that the user has not named.
  const { url } = provider;
  if (!url) throw new Error("No address is set. Run: fleetmem config set embeddings.url URL");
  return new (await import("./endpoint.js")).EndpointEmbedder({ ...provider, url });
}
