import { messageOf } from "../../errors.js";
import type { Embeddings } from "../../features/recall/embeddings/embeddings.js";
import { providerOf } from "../../features/recall/embeddings/provider.js";
import type { Store } from "../../store/store.js";
import { type Check, failed, passed } from "./check.js";

export interface EmbedderParts {
  store: Store;
  embeddings: Embeddings;
}

/** Off the network, it goes by what the embedder last did. */
export async function checkEmbedder({ store, embeddings }: EmbedderParts, isOffline: boolean): Promise<Check> {
  const provider = providerOf(store);
  if (!provider) return passed("embedder", "Embeddings are off: recall goes by text.");
  const report = embeddings.report();
  const error = isOffline ? report.error : await embeddings.connection.probe(provider).then(() => null, messageOf);
  if (error !== null) {
    const mend =
      provider.provider === "local"
        ? "Run `fleetmem embeddings on` to download it again"
        : "Start the server, or correct it with `fleetmem embeddings on --url URL --model MODEL`";
    return failed("embedder", `${provider.model} does not work. ${error}`, `${mend}. Until then recall goes by text.`);
  }
  const backlog = `Records waiting: ${report.pending}; set aside: ${report.failed}.`;
  if (report.failed > 0) return failed("embedder", backlog, "Run `fleetmem embeddings run --retry`.");
  return passed("embedder", `${provider.model} ${isOffline ? "has no failure on record" : "answered"}. ${backlog}`);
}
