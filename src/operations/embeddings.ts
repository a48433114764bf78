import * as z from "zod";
import { sleep } from "../clock.js";
import { FleetmemError, messageOf } from "../errors.js";
import { LIMITS } from "../limits.js";
import type { EmbeddingsReport } from "../recall/embeddings/embeddings.js";
import { DEFAULT_MODELS, modelDirOf, type Provider } from "../recall/embeddings/provider.js";
import { findRuntime, installRuntime } from "../recall/embeddings/runtime.js";
import { configure, settingValue } from "./config.js";
import * as fields from "./fields.js";
import { operation } from "./operation.js";
import type { Parts } from "./parts.js";
import { embeddingsShape } from "./shapes.js";

const output = (): z.ZodType<EmbeddingsReport> => z.object(embeddingsShape());

/** An embedder that fails this many times in a row is taken to be down, and not to have had a bad moment. */
const OUTAGES_BORNE = 3;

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
  summary: "Turn embeddings on, with a local model or a server. What a local model needs is installed",
  access: "admin",
  input: z.strictObject({
    url: z.string().optional().describe("A server with OpenAI's embeddings API. Without it the model runs here"),
    model: z.string().optional().describe(`Default: ${DEFAULT_MODELS.local}, or ${DEFAULT_MODELS.openai} on a server`),
    keyFile: z.string().optional().describe("A file that holds the server's API key"),
  }),
  output,
  async run({ parts }, input) {
    const { store, embeddings } = parts;
    const url = settingValue("embeddings.url", input.url ?? "none");
    const keyFile = settingValue("embeddings.keyFile", input.keyFile ?? "none");
    const model = settingValue("embeddings.model", input.model ?? "none");
    const provider: Provider = url
      ? { provider: "openai", model: model ?? DEFAULT_MODELS.openai, url, keyFile }
      : { provider: "local", model: model ?? DEFAULT_MODELS.local, dir: modelDirOf(store) };
    if (provider.provider === "local" && !findRuntime(provider.dir)) await installRuntime(provider.dir);
    // It is tried first, since a mistyped name would otherwise cost all the vectors that there are.
    await embeddings.connection
      .probe(provider, url ? LIMITS.embedderRequestMs : LIMITS.modelDownloadMs)
      .catch((error) => {
        throw embedderDown(
          messageOf(error),
          "No setting was changed. Check the model's name and any address, and try again.",
        );
      });
    configure(parts, {
      "embeddings.provider": provider.provider,
      "embeddings.model": model ?? "none",
      "embeddings.url": url ?? "none",
      "embeddings.keyFile": keyFile ?? "none",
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
  run({ parts }) {
    configure(parts, { "embeddings.provider": "none" });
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
  run({ parts }, { retry, within }) {
    if (retry) parts.store.write(() => parts.embeddings.queue.retryFailed());
    return drainQueue(parts, parts.clock.now() + (within ?? Number.POSITIVE_INFINITY));
  },
});
