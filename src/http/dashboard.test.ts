import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testApi } from "../../test/support/api.js";
import { as, failure, movableClock, tempDir, testNode } from "../../test/support/nodes.js";
import { systemClock } from "../environment.js";
import { LIMITS } from "../limits.js";

async function served() {
  const clock = movableClock(systemClock);
  const api = await testApi(testNode({ clock }));
  const send = async (token: string, method: string, path: string, body?: object) => {
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(api.url + path, { method, headers, body: body && JSON.stringify(body) });
    return { status: response.status, body: await response.json() };
  };
  const code = async (input = {}) =>
    (await as(api.node, { agent: "on-call" }).dashboardLink({ url: api.url, ...input })).url.split("#sign-in=")[1];
  const signIn = async (input = {}) => {
    const { token } = (await send(await code(input), "POST", "/v1/session")).body;
    const call = (name: string, input = {}, caller = {}) =>
      send(token, "POST", `/v1/calls/${name}`, { input, caller: { workspace: "ops", ...caller } });
    return { token, call };
  };
  return { ...api, clock, send, code, signIn };
}

test("a link's code becomes one session, and is good for nothing else", async () => {
  const { send, code, bearer } = await served();
  const once = await code();
  expect((await send(once, "GET", "/v1/status")).status).toBe(401);
  const answers = await Promise.all([1, 2, 3].map(() => send(once, "POST", "/v1/session")));
  expect(answers.map(({ status }) => status).sort()).toEqual([201, 401, 401]);

  const { token } = answers.find(({ status }) => status === 201).body;
  expect((await send(token, "GET", "/v1/trend")).status).toBe(200);
  const agents = (await bearer()).token;
  for (const other of [token, agents]) expect((await send(other, "POST", "/v1/session")).status).toBe(401);
  expect((await send(agents, "GET", "/v1/trend")).status).toBe(403);
  await send(token, "DELETE", "/v1/session");
  expect((await send(token, "GET", "/v1/status")).status).toBe(401);
});

test("links and sessions expire, and the next link clears them away", async () => {
  const { node, clock, send, code, signIn, bearer } = await served();
  const [unused, { call }] = [await code(), await signIn(), await bearer({ expires: "1s" })];
  clock.move(LIMITS.signInLifeMs);
  expect((await send(unused, "POST", "/v1/session")).status).toBe(401);
  expect((await call("status")).status).toBe(200);
  clock.move(LIMITS.dashboardSessionMs);
  expect((await call("status")).status).toBe(401);
  await code();
  expect((await as(node).tokenList({})).results.map(({ role }) => role)).toEqual([undefined, "sign-in"]);
});

test("a session reads the audit trail, but is not the node's owner", async () => {
  const { node, signIn, bearer } = await served();
  await as(node).remember({ text: "Deploys need the VPN." });
  const { call } = await signIn();
  expect((await call("audit")).body.entries).toMatchObject([{ agent: "builder" }]);
  const bundle = join(tempDir(), "bundle.jsonl");
  for (const name of ["audit", "verify"]) expect((await call(name, { bundle })).status).toBe(403);
  expect(existsSync(bundle)).toBe(false);
  for (const name of ["tokenCreate", "dashboardLink", "invite"]) expect((await call(name)).status).toBe(403);
  expect((await (await bearer()).send("POST", "/v1/calls/audit", {})).status).toBe(403);
});

test("a session takes an agent's name only for what is that agent's to decide, and the operator stays on record", async () => {
  const { node, signIn } = await served();
  await as(node).stateWrite({ path: "now.md", text: "Old." });
  const { id } = await as(node, { agent: "pm" }).statePropose({ path: "now.md", text: "New." });
  const [{ call }, viewer] = [await signIn(), await signIn({ readOnly: true })];
  const builder = { agent: "builder" };
  expect((await viewer.call("openLoops")).body.proposals).toMatchObject([{ id, owner: "builder" }]);
  expect((await viewer.call("stateAccept", { id }, builder)).status).toBe(403);
  expect((await call("remember", { text: "x", subject: "y" }, builder)).status).toBe(403);
  expect((await call("stateAccept", { id, session: "run-1" }, builder)).status).toBe(403);
  expect((await call("stateAccept", { id }, { ...builder, session: "run-1" })).status).toBe(200);
  const { versions } = await as(node).stateHistory({ path: "now.md" });
  expect(versions.at(-1)).toMatchObject({ text: "New.", agent: "builder", session: "dashboard:on-call" });
});

test("a link needs an address that a browser can open", async () => {
  const { dashboardLink } = as(testNode());
  expect(await failure(dashboardLink({}))).toMatchObject({ code: "not_found" });
  expect(await failure(dashboardLink({ url: "unix:///run/fleetmem" }))).toMatchObject({ code: "invalid_input" });
  expect((await dashboardLink({ url: "http://0.0.0.0:7440" })).url).toMatch("http://127.0.0.1:7440/#sign-in=");
  expect((await dashboardLink({ url: "https://example.com/memory" })).url).toMatch("example.com/memory/#sign-in=");
});
