import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * A model's server on loopback, until the test ends. `reply` gets a request's JSON, or undefined, and the request. It
 * returns `{status, headers, body}`, or nothing to leave the request unanswered.
 */
export async function modelServer(reply) {
  const server = createServer(async (incoming, response) => {
    const answer = await reply(await json(incoming).catch(() => undefined), incoming);
    if (!answer) return;
    const { status = 200, headers = {}, body } = answer;
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => {
    server.closeAllConnections();
    server.close();
  };
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${server.address().port}/v1`, stop };
}
