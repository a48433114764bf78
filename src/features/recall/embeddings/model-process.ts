// The process that runs a local model. Its arguments are the runtime's entry file, the model and a folder for downloads.
import { createRequire } from "node:module";
import { messageOf } from "../../../errors.js";

export interface ModelRequest {
  id: number;
  texts: readonly string[];
}
export type ModelAnswer = { id: number; vectors: Float32Array[] } | { id: number; error: string };

type Extractor = (text: string, options: object) => Promise<{ data: Float32Array }>;
interface Runtime {
  pipeline(task: string, model: string, options: object): Promise<Extractor>;
}

const [runtimeFile = "", model = "", cacheDir] = process.argv.slice(2);
let extractor: Promise<Extractor> | undefined;

function load(): Promise<Extractor> {
  const runtime = createRequire(import.meta.url)(runtimeFile) as Runtime;
  // Eight-bit weights are a quarter of the download. One thread leaves the other cores to the agents.
  return runtime.pipeline("feature-extraction", model, {
    dtype: "q8",
    cache_dir: cacheDir,
    session_options: { intraOpNumThreads: 1 },
  });
}

async function answer({ id, texts }: ModelRequest): Promise<ModelAnswer> {
  try {
    extractor ??= load().catch((error: unknown) => {
      extractor = undefined;
      throw error;
    });
    const extract = await extractor;
    const vectors: Float32Array[] = [];
    // One at a time: no text is padded, its vector does not depend on its batch, and a query can get in between.
    for (const text of texts) {
      vectors.push((await extract(text, { pooling: "mean" })).data.slice());
      await new Promise(setImmediate);
    }
    return { id, vectors };
  } catch (error) {
    return { id, error: messageOf(error) };
  }
}

process.on("message", async (request: ModelRequest) => process.send?.(await answer(request)));
process.on("disconnect", () => process.exit());
