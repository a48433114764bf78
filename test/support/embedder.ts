import { crc32 } from "node:zlib";
import { modelServer } from "./model-server.js";

const SYNONYMS = { automobile: "car", vehicle: "car", physician: "doctor" };

/** A bag of words that knows a few synonyms. Each model puts a word in another dimension. */
export function toyVector(text, model = "toy", dimensions = 256) {
  const vector = new Array(dimensions).fill(0.001);
  for (const word of text.toLowerCase().match(/[a-z]{3,}/g) ?? [])
    vector[crc32(model + (SYNONYMS[word] ?? word)) % dimensions]++;
  return vector;
}

/** What OpenAI's API documents as refused. A token is at least a byte. */
function refusalOf(route, { model, input }) {
  if (route !== "POST /v1/embeddings") return [404, "Unknown route"];
  if (typeof model !== "string") return [400, "you must provide a model parameter"];
  if (input.length === 0 || input.length > 2048 || input.includes("")) return [400, "'$.input' is invalid"];
  const sizes = input.map((text) => Buffer.byteLength(text));
  if (Math.max(...sizes) > 8192 || sizes.reduce((a, b) => a + b) > 300_000) return [400, "too many tokens"];
}

/**
 * A server with OpenAI's embeddings API. Set `answer` to make it misbehave: it gets `{input, model}`, and returns
 * `{status, headers, body}`, or nothing for the proper answer. A promise that never settles makes it hang.
 */
export async function testEmbedder() {
  const embedder = { url: "", dimensions: 256, requests: [], answer: (_request) => undefined };
  const server = await modelServer(async (request, incoming) => {
    if (!request) return;
    embedder.requests.push({ ...request, authorization: incoming.headers.authorization });
    const refusal = refusalOf(`${incoming.method} ${incoming.url}`, request);
    const proper = () => {
      const data = request.input.map((text, index) => ({
        index,
        embedding: toyVector(text, request.model, embedder.dimensions),
      }));
      // The API promises the indexes, not the order.
      return { body: { object: "list", data: data.reverse() } };
    };
    const answer = refusal
      ? { status: refusal[0], body: { error: { message: refusal[1] } } }
      : await embedder.answer(request);
    return answer ?? proper();
  });
  return Object.assign(embedder, server);
}

export const hang = () => new Promise(() => {});
