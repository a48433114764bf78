import { modelServer } from "./model-server.js";

/** A chat completion with this content. */
export const saying = (content) => ({ body: { choices: [{ message: { role: "assistant", content } }] } });

/** One that lists these facts: texts, or `{text, replaces}`. */
export const finding = (...facts) => saying(JSON.stringify({ facts }));

/**
 * A server with OpenAI's chat API. `answer` gets the request, with its last message as `prompt`, and returns
 * `{status, headers, body}`. A promise that never settles makes it hang.
 */
export async function testExtractor(answer = (_request) => finding()) {
  const extractor = { url: "", requests: [], answer };
  const server = await modelServer((given, incoming) => {
    if (!given || incoming.url !== "/v1/chat/completions") return { status: 404 };
    const request = { ...given, prompt: given.messages.at(-1).content, authorization: incoming.headers.authorization };
    extractor.requests.push(request);
    return extractor.answer(request);
  });
  return Object.assign(extractor, server);
}
