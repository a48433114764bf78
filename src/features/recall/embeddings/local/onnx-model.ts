import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { Tokenizer } from "@huggingface/tokenizers";
import { env, InferenceSession, Tensor } from "onnxruntime-web/wasm";
import type { Usage } from "../families.js";
import type { ModelFiles } from "./model-files.js";

/** BERT's limit. Some tokenizers state none. */
const MOST_TOKENS = 512;

function mean(values: Float32Array, dimensions: number): Float32Array {
  const tokens = values.length / dimensions;
  const vector = new Float32Array(dimensions);
  for (let place = 0; place < values.length; place++) {
    vector[place % dimensions] = (vector[place % dimensions] as number) + (values[place] as number) / tokens;
  }
  return vector;
}

/** A model in ONNX Runtime's WebAssembly build, which needs no install script and runs wherever Node does. */
export class OnnxModel {
  private constructor(
    private readonly tokenizer: Tokenizer,
    private readonly session: InferenceSession,
    private readonly mostTokens: number,
  ) {}

  static async load(files: ModelFiles): Promise<OnnxModel> {
    env.wasm.wasmBinary ??= await readFile(createRequire(import.meta.url).resolve("#onnx-runtime"));
    // One thread leaves the other cores to the agents.
    env.wasm.numThreads = 1;
    const config = JSON.parse(await readFile(files.tokenizerConfig, "utf8"));
    return new OnnxModel(
      new Tokenizer(JSON.parse(await readFile(files.tokenizer, "utf8")), config),
      await InferenceSession.create(await readFile(files.weights)),
      Math.min(config.model_max_length ?? MOST_TOKENS, MOST_TOKENS),
    );
  }

  /** One text at a time: none is padded, and its vector does not depend on its batch. */
  async embed(text: string, pooling: Usage["pooling"]): Promise<Float32Array> {
    const all: number[] = this.tokenizer.encode(text).ids;
    // The last token marks the end, and stays.
    const ids = all.toSpliced(this.mostTokens - 1, all.length - this.mostTokens);
    const tensorOf = (name: string): Tensor => {
      const values = name === "input_ids" ? ids : ids.map(() => Number(name === "attention_mask"));
      return new Tensor("int64", BigInt64Array.from(values, BigInt), [1, ids.length]);
    };
    const { inputNames, outputNames } = this.session;
    const outputs = await this.session.run(Object.fromEntries(inputNames.map((name) => [name, tensorOf(name)])));
    const { data, dims } = (outputs.sentence_embedding ?? outputs[outputNames[0] as string]) as Tensor;
    const [values, dimensions] = [data as Float32Array, dims.at(-1) as number];
    return pooling === "first" ? values.slice(0, dimensions) : mean(values, dimensions);
  }

  release(): Promise<void> {
    return this.session.release();
  }
}
