import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod";
import type { Call } from "../../../call/call.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { parseSetting } from "../../../call/setting.js";
import { sleep } from "../../../clock.js";
import { FleetmemError, messageOf } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { type Settings, savedSettings, saveSetting } from "../../../store/settings.js";
import type { Embeddings, EmbeddingsReport } from "../embeddings/embeddings.js";
import { embeddingsShape } from "../embeddings/embeddings.js";
import { DEFAULT_MODELS, localProvider, type Provider } from "../embeddings/provider.js";
import { EMBEDDING_OPTIONS } from "../embeddings/settings.js";

type Parts = Uses<"clock" | "store"> & { embeddings: Embeddings };

const output = (): z.ZodType<EmbeddingsReport> => z.object(embeddingsShape());

/** An embedder that fails this many times in a row is taken to be down, and not to have had a bad moment. */
const OUTAGES_BORNE = 3;

function settingOf<Key extends keyof typeof EMBEDDING_OPTIONS>(key: Key, typed = "none"): Settings[Key] {
  return parseSetting(key, EMBEDDING_OPTIONS[key], typed);
}

function embedderDown(reason: string, outcome: string): FleetmemError {
  return new FleetmemError("peer_unreachable", `The embedder does not work. ${reason}`, outcome);
}

/** Works on the queue until it is empty or `untilMs` has passed. */
async function drainQueue({ embeddings, clock, store }: Parts, untilMs: number): Promise<EmbeddingsReport> {
  const report = (): EmbeddingsReport => store.read(() => embeddings.report());
  let outages = 0;
  do {
    const step = await embeddings.drain.step();
    outages = step.state === "down" ? outages + 1 : 0;
    if (step.state === "down" && (outages === OUTAGES_BORNE || step.retryAfterMs > LIMITS.embeddingBackoffMaxMs)) {
      throw embedderDown(
        step.error,
        "The queue is kept. Check `fleetmem config list`, then run `fleetmem embeddings run`.",
      );
    }
    if (step.state === "off" || (step.state === "idle" && report().pending === 0)) break;
    await sleep(clock, step.state === "down" ? step.retryAfterMs : step.state === "idle" ? LIMITS.embeddingPollMs : 0);
  } while (outages > 0 || clock.now() < untilMs);
  return report();
}

export const embeddingsOn = operation({
  summary: "Turn embeddings on, with a local model or a server. A local model is downloaded if need be",
  access: "admin",
  input: z.strictObject({
    url: z.string().optional().describe("A server with OpenAI's embeddings API. Without it the model runs here"),
    model: z.string().optional().describe(`Default: ${DEFAULT_MODELS.local}, or ${DEFAULT_MODELS.openai} on a server`),
    keyFile: z.string().optional().describe("A file that holds the server's API key"),
    unlessChosen: fields.flag.optional().describe("Change nothing if embeddings were ever turned on or off here"),
  }),
  output,
  async run({ parts }: Call<Parts>, input) {
    const { store, embeddings } = parts;
    if (input.unlessChosen && savedSettings(store).some(([key]) => key === "embeddings.provider"))
      return store.read(() => embeddings.report());
    const url = settingOf("embeddings.url", input.url);
    const keyFile = settingOf("embeddings.keyFile", input.keyFile);
    // A relative path looks like a name on Hugging Face.
    const isFolder = !url && input.model !== undefined && existsSync(join(input.model, "tokenizer.json"));
    const model = settingOf("embeddings.model", isFolder ? resolve(input.model as string) : input.model);
    const provider: Provider = url
      ? { provider: "openai", model: model ?? DEFAULT_MODELS.openai, url, keyFile }
      : localProvider(store, model ?? DEFAULT_MODELS.local);
    // It is tried first, since a mistyped name would otherwise cost all the vectors that there are.
    await embeddings.connection.probe(provider).catch((error) => {
      throw embedderDown(
        messageOf(error),
        "No setting was changed. Check the model's name and any address, and try again.",
      );
    });
    store.write(() => {
      saveSetting(store, "embeddings.provider", provider.provider);
      saveSetting(store, "embeddings.model", model);
      saveSetting(store, "embeddings.url", url);
      saveSetting(store, "embeddings.keyFile", keyFile);
    });
    embeddings.drain.followSettings();
    return store.read(() => embeddings.report());
  },
});

export const embeddingsOff = operation({
  summary: "Turn embeddings off and delete the vectors",
  access: "admin",
  input: z.strictObject({}),
  output,
  run({ parts }: Call<Parts>) {
    saveSetting(parts.store, "embeddings.provider", "none");
    return drainQueue(parts, Number.POSITIVE_INFINITY);
  },
});

export const embeddingsRun = operation({
  summary: "Embed what is waiting now, without leaving it to a long-lived process",
  access: "admin",
  input: z.strictObject({
    retry: fields.flag.optional().describe("Also try again the texts that were set aside"),
    within: fields.duration.optional().describe("Start no further batch after this long"),
  }),
  output,
  run({ parts }: Call<Parts>, { retry, within }) {
    if (retry) parts.store.write(() => parts.embeddings.queue.retryFailed());
    return drainQueue(parts, parts.clock.now() + (within ?? Number.POSITIVE_INFINITY));
  },
});
