import { request } from "node:http";
import { expect, test } from "vitest";
import { testApi } from "../../test/support/api.js";
import { as, testNode } from "../../test/support/nodes.js";
import { LIMITS } from "../limits.js";
import { refuseForeignPages } from "./origin.js";

const INITIALIZE = {
  jsonrpc: "2.0",
  id: 1,
  method: "initialize",
  params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } },
};
const PING = { jsonrpc: "2.0", id: 2, method: "ping" };
const HEADERS = { accept: "application/json, text/event-stream", "content-type": "application/json" };
const remember = (client, text, more = {}) =>
  client.callTool({ name: "remember", arguments: { text, subject: "staging", ...more } });

test("the token gives agent and workspace, and each connection has its own session", async () => {
  const { node, bearer } = await testApi();
  const { mcp } = await bearer({ agent: "remote" });
  await remember(await mcp(), "One.");
  await remember(await mcp("?user=Dana"), "Two.", { subject: "the user" });
  const [two, one] = (await as(node).list()).results;
  expect([one.agent, two.agent, two.subject]).toEqual(["remote", "remote", "Dana"]);
  expect(one.session).not.toBe(two.session);
});

test("the URL picks a workspace, within the token's", async () => {
  const { node, bearer } = await testApi();
  const anywhere = await bearer({ workspaces: undefined });
  expect((await remember(await anywhere.mcp(), "Lost.")).content[0].text).toMatch(/identity_required.*\?workspace=/);
  await remember(await anywhere.mcp("?workspace=lab"), "Kept.");
  expect((await as(node, { workspace: "lab" }).list()).total).toBe(1);
  const { mcp } = await bearer();
  for (const query of ["?workspace=lab", "?also=lab"]) await expect(mcp(query)).rejects.toThrow(/forbidden/);
});

test("a read-only token is offered no tool that writes, and cannot call one", async () => {
  const client = await (await (await testApi()).bearer({ readOnly: true })).mcp();
  expect((await client.listTools()).tools.map(({ name }) => name)).not.toContain("remember");
  expect((await remember(client, "No.")).structuredContent.error.code).toBe("forbidden");
});

test("a session answers only to its own token, and ends on DELETE or to make room", async () => {
  const { bearer } = await testApi();
  const [own, other] = [await bearer(), await bearer()];
  const begin = async ({ send }) => ({
    ...HEADERS,
    "mcp-session-id": (await send("POST", "/mcp", INITIALIZE, HEADERS)).headers.get("mcp-session-id"),
  });
  const ping = async ({ send }, session) => (await send("POST", "/mcp", PING, session)).status;
  const [others, oldest, deleted] = [await begin(other), await begin(own), await begin(own)];
  expect([await ping(own, oldest), await ping(other, oldest), await ping(own, HEADERS)]).toEqual([200, 404, 400]);
  await own.send("DELETE", "/mcp", undefined, deleted);
  expect(await ping(own, deleted)).toBe(404);
  for (let count = 0; count < LIMITS.mcpSessionsPerToken; count++) await begin(own);
  expect([await ping(own, oldest), await ping(other, others)]).toEqual([404, 200]);
});

test("/mcp refuses a foreign Host or Origin, even with a token", async () => {
  const { url, bearer } = await testApi(testNode(), { hosts: ["memory.example"] });
  const { authorization } = await bearer();
  const status = (headers) =>
    new Promise((resolve) =>
      request(`${url}/mcp`, { method: "POST", headers: { ...HEADERS, authorization, ...headers } }, (response) =>
        resolve(response.resume().statusCode),
      ).end(JSON.stringify(INITIALIZE)),
    );
  const asked = [
    { host: "other.example" },
    { origin: "https://other.example" },
    { host: "memory.example" },
    { origin: url },
  ];
  expect(await Promise.all(asked.map(status))).toEqual([403, 403, 200, 200]);
});

test.each([
  [true, { host: "[::1]:7440", origin: "http://localhost:6274" }, true],
  [true, { host: "localhost.other.example" }, false],
  [true, { host: "127.0.0.1.other.example" }, false],
  [true, { host: "localhost", origin: "null" }, false],
  [false, { host: "hub:7440" }, true],
  [false, { host: "rebound.example", origin: "http://rebound.example" }, false],
])("local port: %s, headers %j, let in: %s", (isLocal, headers, isLetIn) => {
  const check = expect(() => refuseForeignPages(headers, { isLocal, hosts: [] }));
  isLetIn ? check.not.toThrow() : check.toThrow(/does not answer/);
});
