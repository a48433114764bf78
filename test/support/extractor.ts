import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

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
  const server = createServer(async (incoming, response) => {
    const given = await json(incoming).catch(() => undefined);
    if (!given || incoming.url !== "/v1/chat/completions") return void response.writeHead(404).end();
    const request = { ...given, prompt: given.messages.at(-1).content, authorization: incoming.headers.authorization };
    extractor.requests.push(request);
    const { status = 200, headers = {}, body } = await extractor.answer(request);
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  extractor.url = `http://127.0.0.1:${server.address().port}/v1`;
  const stop = () => {
    server.closeAllConnections();
    server.close();
  };
  onTestFinished(stop);
  return Object.assign(extractor, { stop });
}
