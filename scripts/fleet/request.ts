import { type Agent, type IncomingMessage, request } from "node:http";

/** A GET, or a POST of `body`. It uses node:http, since `fetch` costs about as much as a write. */
export function send(url: URL, agent: Agent, own: Record<string, string>, body?: object): Promise<IncomingMessage> {
  const headers = { ...own, "content-type": "application/json" };
  return new Promise((resolve, reject) => {
    request(url, { method: body ? "POST" : "GET", headers, agent }, resolve)
      .on("error", reject)
      .end(body && JSON.stringify(body));
  });
}
