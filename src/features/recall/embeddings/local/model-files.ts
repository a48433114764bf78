import { createWriteStream, existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../../../../errors.js";

/** A name on Hugging Face with the folder that downloads go to, or the full path of a folder that holds a model. */
export interface ModelSource {
  model: string;
  dir: string;
}

export interface ModelFiles {
  tokenizer: string;
  tokenizerConfig: string;
  weights: string;
}

/** Where each file may lie, best first. Eight-bit weights are a quarter of the download. */
const PLACES: Record<keyof ModelFiles, string[]> = {
  tokenizer: ["tokenizer.json"],
  tokenizerConfig: ["tokenizer_config.json"],
  weights: ["onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"],
};
const HUB_NAME = /^(?:\w[\w.-]*\/)?\w[\w.-]*$/;

/** Downloads lie where release 1 put them, so they are not fetched again. */
function folderOf({ model, dir }: ModelSource): string {
  return isAbsolute(model) ? model : join(dir, "models", model);
}

function find(source: ModelSource, places: readonly string[]): string | undefined {
  return places.map((place) => join(folderOf(source), place)).find((file) => existsSync(file));
}

export function needsDownload(source: ModelSource): boolean {
  return !isAbsolute(source.model) && !Object.values(PLACES).every((places) => find(source, places));
}

async function download(source: ModelSource, places: readonly string[]): Promise<string> {
  if (!HUB_NAME.test(source.model)) throw new Error("That is neither a name on Hugging Face nor a folder.");
  const hub = (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/+$/, "");
  let status = 0;
  for (const place of places) {
    const file = join(folderOf(source), place);
    const draft = `${file}.${process.pid}.partial`;
    try {
      const response = await fetch(`${hub}/${source.model}/resolve/main/${place}`);
      status = response.status;
      if (!response.ok || !response.body) continue;
      await mkdir(dirname(file), { recursive: true });
      await pipeline(response.body, createWriteStream(draft, { flush: true }));
      await rename(draft, file);
      return file;
    } catch (error) {
      await rm(draft, { force: true });
      throw new Error(
        `Could not download ${place} from ${hub}: ${messageOf((error as Error).cause ?? error)}. ` +
          "Without a network, copy the model here and run `fleetmem embeddings on --model FOLDER`.",
      );
    }
  }
  throw new Error(`${hub} answered ${status} for its ${places[0]}. It must be a public model with ONNX weights.`);
}

/** The model's files, after downloading those that are missing. A model that is all here needs no network. */
export async function filesOf(source: ModelSource): Promise<ModelFiles> {
  const get = async (places: readonly string[]): Promise<string> => {
    const file = find(source, places);
    if (file) return file;
    if (isAbsolute(source.model)) throw new Error(`The folder has no ${places.join(" or ")}.`);
    return download(source, places);
  };
  return {
    tokenizer: await get(PLACES.tokenizer),
    tokenizerConfig: await get(PLACES.tokenizerConfig),
    weights: await get(PLACES.weights),
  };
}
