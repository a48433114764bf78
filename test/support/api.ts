import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { onTestFinished } from "vitest";
import { type ApiOptions, startApi } from "../../src/http/server.js";
import { as, testNode } from "./nodes.js";

// A node's HTTP API in the test's own process, on a real socket.

export const OPS = "/v1/workspaces/ops";

export async function testApi(node = testNode(), options: ApiOptions = {}) {
  const { url, close } = await startApi(node, { address: "127.0.0.1:0", ...options });
  onTestFinished(close);

  /** Makes a token (builder's, for ops, unless `grant` says otherwise), and the ways to use it. */
  async function bearer(grant: object = {}) {
    const { token, id } = await as(node).tokenCreate({ agent: "builder", workspaces: ["ops"], ...grant });
    const authorization = `Bearer ${token}`;

    /** A string or bytes go as they are, and any other body as JSON. */
    async function send(method: string, path: string, body?: unknown, headers: Record<string, string> = {}) {
      const sent = typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
      const response = await fetch(url + path, { method, body: sent, headers: { authorization, ...headers } });
      const text = await response.text();
      return { status: response.status, headers: response.headers, text, body: text && JSON.parse(text) };
    }

    /** Collects server-sent events until the stream ends or `stop` is called. */
    async function follow(path: string, headers: Record<string, string> = {}) {
      const abort = new AbortController();
      const response = await fetch(url + path, { headers: { authorization, ...headers }, signal: abort.signal });
      const stream = { status: response.status, raw: "", stop: () => abort.abort() };
      const read = async () => {
        for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) stream.raw += text;
      };
      const events = (name = "change") =>
        [...stream.raw.matchAll(/^event: (\w+)\ndata: (.*)\n\n/gm)].flatMap(([, type, data]) =>
          type === name ? [JSON.parse(data)] : [],
        );
      const lastId = () => [...stream.raw.matchAll(/^id: (.*)\n/gm)].at(-1)?.[1];
      onTestFinished(stream.stop);
      return Object.assign(stream, { events, lastId, ended: read().catch(() => {}) });
    }

    async function mcp(query = "", headers: Record<string, string> = {}) {
      const client = new Client({ name: "test", version: "1" });
      const requestInit = { headers: { authorization, ...headers } };
      await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp${query}`), { requestInit }));
      onTestFinished(() => client.close());
      return client;
    }

    return { token, id, authorization, send, follow, mcp };
  }

  return { node, url, close, bearer };
}
