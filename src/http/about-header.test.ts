import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { OPS, testApi } from "../../test/support/api.js";
import { as } from "../../test/support/nodes.js";

const about = (subject: string) => ({ "fleetmem-about": subject });
const subjects = ({ body }) => body.results.map(({ subject }) => subject);

async function backend() {
  const api = await testApi();
  const owner = as(api.node);
  const bobs = await owner.remember({ subject: "bob", text: "Has a zebra allergy, says Okafor." });
  const anns = await owner.remember({ subject: "ann", text: "Has a zebra allergy." });
  return { ...api, ...(await api.bearer()), owner, bobs, anns };
}

test("it confines one call, and says so", async () => {
  const { send, bobs } = await backend();
  const found = await send("POST", `${OPS}/recall`, { query: "zebra" }, about("ann"));
  expect([subjects(found), found.headers.get("fleetmem-about")]).toEqual([["ann"], "ann"]);
  expect(subjects(await send("POST", "/v1/calls/list", { caller: { workspace: "ops" } }, about("ann")))).toEqual([
    "ann",
  ]);
  expect((await send("GET", `${OPS}/memories/${bobs.id}`, undefined, about("ann"))).status).toBe(404);
  expect((await send("GET", `${OPS}/documents`, undefined, about("ann"))).status).toBe(403);
  const all = await send("GET", `${OPS}/memories?about=`);
  expect([all.body.total, all.headers.get("fleetmem-about")]).toEqual([2, null]);
});

test("a subject may be percent-encoded or plain UTF-8", async () => {
  const { send, owner } = await backend();
  const subject = "Zoë 李";
  await send("POST", `${OPS}/memories`, { text: "Likes tea.", session: "s" }, about(encodeURIComponent(subject)));
  expect((await owner.list({ about: subject })).total).toBe(1);
  const plain = about(Buffer.from(subject.normalize("NFD")).toString("latin1"));
  expect(subjects(await send("GET", `${OPS}/memories`, undefined, plain))).toEqual([subject]);
});

test("one that is blank, garbled or doubled is refused", async () => {
  const { send, url, authorization } = await backend();
  for (const value of ["", "%20", "undefined", "100%", "Zo\xeb", "a%0Ab"]) {
    expect((await send("GET", `${OPS}/memories`, undefined, about(value))).status, value).toBe(400);
  }
  const doubled = request(`${url}${OPS}/memories`, { headers: { authorization, "fleetmem-about": ["ann", "bob"] } });
  const [response] = await once(doubled.end(), "response");
  expect(response.resume().statusCode).toBe(400);
});

test("it cannot widen a token, nor a body widen it", async () => {
  const { send, bearer } = await backend();
  const ann = await bearer({ about: "ann" });
  expect((await ann.send("GET", `${OPS}/memories`, undefined, about("ann"))).status).toBe(200);
  expect((await ann.send("GET", `${OPS}/memories`, undefined, about("bob"))).status).toBe(403);
  for (const wider of [{ about: "bob" }, { scope: { workspaces: null, about: "bob" } }]) {
    const body = { caller: { workspace: "ops", ...wider } };
    expect((await send("POST", "/v1/calls/list", body, about("ann"))).status).toBe(403);
  }
});

test("the about that a thin client of release 1 passes on confines too", async () => {
  const { send } = await backend();
  const list = (subject) => send("POST", "/v1/calls/list", { caller: { workspace: "ops", about: subject } });
  expect(subjects(await list("ann"))).toEqual(["ann"]);
  for (const blank of ["", null]) expect((await list(blank)).status).toBe(400);
});

test("it confines an event stream", async () => {
  const { follow, owner, anns, bobs } = await backend();
  const stream = await follow(`${OPS}/events?after=0`, about("ann"));
  for (const { id } of [bobs, anns]) await owner.forget({ id });
  await expect.poll(() => stream.events().map(({ id }) => id)).toEqual([anns.id, anns.id]);
});

test("it confines an MCP session, and is never passed over in one that began otherwise", async () => {
  const { mcp, send } = await backend();
  const confined = await mcp("", about("ann"));
  const found = await confined.callTool({ name: "recall", arguments: { query: "zebra" } });
  expect(subjects({ body: found.structuredContent })).toEqual(["ann"]);
  await expect(mcp("?about=bob", about("ann"))).rejects.toThrow(/forbidden/);

  for (const { transport } of [confined, await mcp()]) {
    const headers = { accept: "application/json, text/event-stream", "mcp-session-id": transport.sessionId };
    const call = { jsonrpc: "2.0", id: 9, method: "tools/call", params: { name: "recall" } };
    expect((await send("POST", "/mcp", call, { ...headers, ...about("bob") })).status).toBe(403);
  }
});

test("a dashboard session that sends it loses the owner's reads", async () => {
  const { owner, url } = await backend();
  const code = (await owner.dashboardLink({ url })).url.split("#sign-in=")[1];
  const ask = (token, method, path, headers) =>
    fetch(url + path, { method, headers: { authorization: `Bearer ${token}`, ...headers } });
  const { token } = await (await ask(code, "POST", "/v1/session")).json();
  expect((await ask(token, "POST", "/v1/calls/verify")).status).toBe(200);
  expect((await ask(token, "POST", "/v1/calls/verify", about("ann"))).status).toBe(403);
  expect((await ask(token, "GET", "/v1/trend", about("ann"))).status).toBe(403);
});

test("the OpenAPI document has it on every route that takes a token", async () => {
  const { body } = await (await backend()).send("GET", "/openapi.json");
  const routes = Object.values(body.paths).flatMap((methods) => Object.values(methods));
  const without = routes.filter(({ parameters }) => !parameters?.some(({ name }) => name === "Fleetmem-About"));
  expect(without.map(({ operationId }) => operationId)).toEqual(["health", "openapi"]);
});
