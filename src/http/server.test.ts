import { readFileSync } from "node:fs";
import { get } from "node:https";
import { describe, expect, test } from "vitest";
import { OPS, testApi } from "../../test/support/api.js";
import { as, movableClock, testNode } from "../../test/support/nodes.js";
import { systemClock } from "../environment.js";
import { LIMITS } from "../limits.js";
import { selfSignedCertificate } from "../sync/transports/certificate.js";
import { ROUTES } from "./routes.js";
import { startApi } from "./server.js";

const MEMORY = { text: "Staging deploys need the VPN.", subject: "staging", session: "run-1" };

describe("memories", () => {
  test("are written, read, revised and forgotten as the token's agent", async () => {
    const { send } = await (await testApi()).bearer();
    const made = await send("POST", `${OPS}/memories`, { ...MEMORY, tags: ["a", "b"] });
    expect(made.status).toBe(201);
    const at = `${OPS}/memories/${made.body.id}`;
    expect((await send("GET", at)).body).toMatchObject({ ...MEMORY, agent: "builder", workspace: "ops" });
    expect((await send("GET", `${OPS}/memories?tag=a&tag=b&limit=5`)).body.total).toBe(1);
    expect((await send("GET", `${OPS}/memories?tag=a&tag=c`)).body.total).toBe(0);
    expect((await send("PATCH", at, { text: "Use the bastion.", session: "run-1" })).status).toBe(200);
    expect((await send("POST", `${OPS}/recall`, { query: "bastion?" })).body.results[0].id).toBe(made.body.id);
    expect((await send("DELETE", `${at}?session=run-1`)).status).toBe(200);
    expect((await send("GET", at)).status).toBe(404);
    expect((await send("POST", `${at}/restore`, { session: "run-1" })).status).toBe(201);
    expect((await send("DELETE", `${OPS}/memories?about=staging&session=run-1`)).body.ids).toHaveLength(1);
  });

  test("need a session and a subject, and cannot name another agent or workspace", async () => {
    const { send } = await (await testApi()).bearer();
    const post = async (body) => (await send("POST", `${OPS}/memories`, body)).body.error;
    expect(await post({ text: "x" })).toMatchObject({ code: "identity_required", missing: ["session", "subject"] });
    expect((await post({ ...MEMORY, agent: "governor" })).code).toBe("forbidden");
    expect((await post({ ...MEMORY, workspace: "other" })).code).toBe("invalid_input");
    expect(await post({ ...MEMORY, agent: "Builder", workspace: "OPS" })).toBeUndefined();
    expect((await send("DELETE", `${OPS}/memories?about=&session=s`)).status).toBe(400);
    expect((await send("GET", `${OPS}/memories`)).body.total).toBe(1);
  });

  test("a write that makes no memory falls back on the token's session, and one that does is told what to send", async () => {
    const { send } = await (await testApi()).bearer();
    const at = `${OPS}/memories/${(await send("POST", `${OPS}/memories`, MEMORY)).body.id}`;
    expect((await send("PATCH", at, { text: "Use the bastion." })).status).toBe(200);
    expect((await send("PATCH", at, { text: "Use a tunnel.", session: "default" })).status).toBe(400);
    expect((await send("GET", at)).body.session).toBe("run-1");
    expect((await send("DELETE", at)).status).toBe(200);
    const sessions = (await send("GET", `${at}/history`)).body.versions.map(({ session }) => session);
    expect(sessions).toEqual(["run-1", expect.stringMatching(/^token:\w+$/), sessions[1]]);
    expect((await send("PUT", `${OPS}/documents/now.md`, { text: "One." })).status).toBe(201);
    expect((await send("POST", `${OPS}/decisions`, { decision: "Ship", rationale: "Ready" })).status).toBe(201);

    const refused = { code: "identity_required", hint: 'Send "session" in the body or the query string.' };
    const memories = [{ text: "Shipped.", subject: "release" }];
    expect((await send("POST", `${at}/restore`)).body.error).toMatchObject(refused);
    expect((await send("POST", `${OPS}/write-backs`, { memories })).body.error).toMatchObject(refused);
  });

  test("a flag with no value is on, so ?dryRun forgets nothing", async () => {
    const { send } = await (await testApi()).bearer();
    await send("POST", `${OPS}/memories`, MEMORY);
    expect((await send("DELETE", `${OPS}/memories?about=staging&dryRun`)).body.ids).toHaveLength(1);
    expect((await send("GET", `${OPS}/memories?about&tag&pinned=`)).body.total).toBe(1);
    expect((await send("GET", `${OPS}/memories?pinned`)).body.total).toBe(0);
  });

  test("Idempotency-Key gives one memory, however many requests race", async () => {
    const { send } = await (await testApi()).bearer();
    const post = (body, key = "k1") => send("POST", `${OPS}/memories`, body, { "idempotency-key": key });
    const all = await Promise.all(Array.from({ length: 20 }, (_, n) => post({ ...MEMORY, session: `s${n}` })));
    expect(all.map(({ status }) => status).sort()).toEqual([...Array(19).fill(200), 201]);
    expect((await post(MEMORY, '"k1"')).body.id).toBe(all[0].body.id);
    expect(await post({ ...MEMORY, text: "Other." })).toMatchObject({
      status: 409,
      body: { error: { code: "key_reused" } },
    });
    expect((await post({ ...MEMORY, key: "k2" })).status).toBe(400);
  });

  test("ETag serves If-Match and If-None-Match", async () => {
    const { send } = await (await testApi()).bearer();
    const at = `${OPS}/memories/${(await send("POST", `${OPS}/memories`, MEMORY)).body.id}`;
    const etag = (await send("GET", at)).headers.get("etag");
    expect((await send("GET", at, undefined, { "if-none-match": etag })).status).toBe(304);
    const patch = (text) => send("PATCH", at, { text, session: "s" }, { "if-match": etag });
    const second = await patch("Second.");
    expect(second.headers.get("etag")).toBe(`"${second.body.version}"`);
    const error = { code: "stale_base", version: second.body.version, text: "Second." };
    expect(await patch("Third.")).toMatchObject({ status: 409, body: { error } });
    expect((await send("GET", at, undefined, { "if-none-match": etag })).status).toBe(200);
  });
});

test("a document is made, replaced under If-Match, appended to and deleted by its path", async () => {
  const { bearer } = await testApi();
  const [{ send }, other] = [await bearer(), await bearer({ agent: "helper" })];
  const at = `${OPS}/documents/active/${encodeURIComponent("café 100%.md")}`;
  const put = (text, headers = {}, by = send) => by("PUT", at, { text, session: "s" }, headers);
  expect((await put("One.")).status).toBe(201);
  const read = await send("GET", at);
  expect(read.body).toMatchObject({ path: "active/café 100%.md", text: "One.", owner: "builder" });
  const etag = read.headers.get("etag");
  expect((await put("Blind.")).status).toBe(409);
  expect((await put("Theirs.", { "if-match": etag }, other.send)).body.error.code).toBe("not_owner");
  expect((await send("GET", at, undefined, { "if-none-match": etag })).status).toBe(304);
  await other.send("POST", `${OPS}/proposals`, { path: read.body.path, text: "Theirs.", session: "s" });
  expect((await send("GET", at, undefined, { "if-none-match": etag })).body.proposals).toHaveLength(1);
  expect((await put("Two.", { "if-match": etag })).status).toBe(200);
  await send("POST", at, { text: "Three.", session: "s" });
  expect((await put("Late.", { "if-match": etag })).body.error).toMatchObject({
    code: "stale_base",
    text: "Two.\nThree.",
  });
  expect((await send("DELETE", `${at}?session=s`)).status).toBe(200);
  expect((await send("GET", at)).status).toBe(404);
  expect((await send("GET", at.replace("documents", "document-history"))).body.versions).toHaveLength(4);
  expect((await send("PUT", `${OPS}/documents/..%2Fx.md`, { text: "x", session: "s" })).status).toBe(400);
});

describe("tokens", () => {
  test("every route refuses a request without one", async () => {
    const { send } = await (await testApi()).bearer();
    const others = [
      ["GET", `${OPS}/events`],
      ["POST", "/mcp"],
      ["POST", "/v1/calls/status"],
    ];
    for (const [method, path] of [...ROUTES.map((route) => [route.method, route.path]), ...others]) {
      const refused = await send(method, path.replace(/\{\w+\}/g, "ops"), undefined, { authorization: "" });
      expect([path, refused.status, refused.body.error.code]).toEqual([path, 401, "unauthenticated"]);
      expect(refused.headers.get("www-authenticate")).toMatch(/^Bearer/);
    }
    expect((await send("GET", "/healthz", undefined, { authorization: "" })).status).toBe(200);
  });

  test("are stored hashed, and end at expiry or revocation", async () => {
    const clock = movableClock(systemClock);
    const { node, bearer } = await testApi(testNode({ clock }));
    const [brief, lasting] = [await bearer({ expires: "1h" }), await bearer()];
    const { databaseFile } = node.parts.home;
    for (const file of [databaseFile, `${databaseFile}-wal`])
      expect(readFileSync(file).includes(brief.token.slice(5))).toBe(false);
    expect(JSON.stringify(await as(node).tokenList())).not.toContain("fmt1_");
    expect((await brief.send("GET", "/v1/status")).status).toBe(200);
    clock.move(3_600_000);
    expect((await brief.send("GET", "/v1/status")).body.error.message).toMatch(/expired/);
    expect((await lasting.send("GET", "/v1/status")).status).toBe(200);
    await as(node).tokenRevoke({ id: lasting.token });
    expect((await lasting.send("GET", "/v1/status")).status).toBe(401);
    await as(node).tokenRevoke({ id: brief.id.slice(0, 6) });
    expect((await as(node).tokenList()).results).toEqual([]);
  });

  test.each([{ about: "" }, { about: "$USER_ID" }, { workspaces: [""] }, { workspaces: [] }, { expires: "" }])(
    "a blank restriction is refused, not dropped: %j",
    async (grant) => {
      const node = as(testNode());
      await expect(node.tokenCreate({ agent: "app", ...grant })).rejects.toMatchObject({ name: "FleetmemError" });
      expect((await node.tokenList()).results).toEqual([]);
    },
  );

  test("bind workspaces and writes, and never reach the owner's operations", async () => {
    const { node, bearer } = await testApi();
    await as(node, { workspace: "payroll" }).remember({ text: "Salaries." });
    const { send } = await bearer({ readOnly: true });
    const wider = { workspace: "payroll", scope: { workspaces: null, readOnly: false } };
    for (const refused of [
      await send("POST", `${OPS}/memories`, MEMORY),
      await send("GET", "/v1/workspaces/payroll/memories"),
      await send("GET", "/v1/workspaces/payroll/events"),
      await send("POST", `${OPS}/recall`, { query: "salaries", also: ["payroll"] }),
      await send("POST", "/v1/calls/list", { caller: wider }),
      await send("POST", "/v1/calls/list", { caller: { ...wider, scope: { workspaces: ["payroll"] } } }),
      await send("POST", "/v1/calls/remember", { input: MEMORY, caller: { ...wider, workspace: "ops" } }),
      await send("POST", "/v1/calls/tokenCreate", { input: { agent: "x" } }),
    ]) {
      expect(refused.body.error.code).toBe("forbidden");
    }
    for (const path of ["/v1/status", "/v1/workspaces"])
      expect((await send("GET", path)).text).not.toContain("payroll");
  });

  test("each has a rate of its own", async () => {
    let nowMs = Date.now();
    const { bearer } = await testApi(testNode({ clock: { ...systemClock, now: () => nowMs } }));
    const [slow, other] = [await bearer({ rate: 3 }), await bearer()];
    const statuses = async (client) =>
      (await Promise.all([1, 2, 3, 4].map(() => client.send("GET", "/v1/status")))).map(({ status }) => status).sort();
    expect(await statuses(slow)).toEqual([200, 200, 200, 429]);
    expect((await slow.send("GET", "/v1/status")).headers.get("retry-after")).toBe("1");
    expect(await statuses(other)).toEqual([200, 200, 200, 200]);
    nowMs += 1000;
    expect(await statuses(slow)).toEqual([200, 200, 200, 429]);
  });
});

describe("bad requests", () => {
  test.each([
    ["an oversized body", JSON.stringify({ text: "x".repeat(LIMITS.httpBodyBytes) }), 413, /over \d+ bytes/],
    ["deep nesting", `{"meta":${"[".repeat(1_000_000)}`, 413, /nested over/],
    ["a flood of objects", `{"meta":[${"{},".repeat(LIMITS.jsonContainers)}{}]}`, 413, /objects and lists/],
    ["torn JSON", '{"text": "a', 400, /not JSON/],
    ["a list", "[]", 400, /not a JSON object/],
    ["Latin-1", Buffer.from('{"text":"caf\xe9"}', "latin1"), 400, /not UTF-8/],
    ["a misspelt field", { ...MEMORY, tgas: [] }, 400, /no field "tgas"/],
    ["a prototype", '{"__proto__": {"text": "x"}}', 400, /"text" is required/],
  ])("%s is refused by name, and the server goes on", async (_, body, status, cause) => {
    const { send } = await (await testApi()).bearer();
    const refused = await send("POST", `${OPS}/memories`, body);
    expect([refused.status, refused.body.error.message]).toEqual([status, expect.stringMatching(cause)]);
    expect((await send("POST", `${OPS}/memories`, MEMORY)).status).toBe(201);
  });

  test("a hint names the request's fields, not the command's flags", async () => {
    const { send } = await (await testApi()).bearer();
    const hintOf = async (...request) => (await send(...request)).body.error.hint;
    const secret = { ...MEMORY, text: `ghp_${"aB3x".repeat(9)}` };
    expect(await hintOf("POST", `${OPS}/memories`, secret)).toContain('pass "allowSecret".');
    expect(await hintOf("GET", `${OPS}/memories?fresh&local`)).toBe('Drop "fresh" or "local".');
    await send("PUT", `${OPS}/documents/now.md`, { text: "One." });
    expect(await hintOf("PUT", `${OPS}/documents/now.md`, { text: "Two." })).toMatch(/with "base" \w+\.$/);
  });

  test("brackets in text and a byte-order mark are ordinary", async () => {
    const { send } = await (await testApi()).bearer();
    const body = JSON.stringify({ ...MEMORY, text: `\\"${"[".repeat(500)}` });
    expect((await send("POST", `${OPS}/memories`, `\ufeff${body}`)).status).toBe(201);
  });

  test("an overlong URL gets an error like any other", async () => {
    const { send } = await (await testApi()).bearer();
    const refused = await send("GET", `${OPS}/memories?about=${"x".repeat(LIMITS.httpHeadBytes)}`);
    expect([refused.status, refused.body.error.code]).toEqual([413, "too_large"]);
  });

  test("an unknown path is 404, and an unknown method 405", async () => {
    const { send } = await (await testApi()).bearer();
    expect(await send("GET", "/v2/status")).toMatchObject({ status: 404, body: { error: { code: "not_found" } } });
    const refused = await send("PUT", `${OPS}/memories/abcd`);
    expect([refused.status, refused.headers.get("allow")]).toEqual([405, "GET, PATCH, DELETE"]);
  });
});

describe("the server", () => {
  test("speaks TLS when it has a certificate, and says when it cannot", async () => {
    const node = testNode();
    const tls = await selfSignedCertificate(node.parts.key);
    const { url } = await testApi(node, { tls });
    const trust = { ca: tls.cert, checkServerIdentity: () => undefined, agent: false };
    const status = await new Promise((resolve, reject) =>
      get(`${url}/healthz`, trust, (response) => resolve(response.resume().statusCode)).on("error", reject),
    );
    expect([url.slice(0, 6), status]).toEqual(["https:", 200]);
    await expect(startApi(node, { address: "https://127.0.0.1:0" })).rejects.toThrow(/needs a certificate/);
    await expect(startApi(node, { address: new URL(url).host })).rejects.toThrow(/already in use/);
  });

  test("lets a middleware see each request's token, operation and failure", async () => {
    const seen = [];
    const extend = (app) =>
      app.use(async (exchange, next) => {
        await next();
        seen.push([exchange.var.token?.agent, exchange.var.operation, exchange.var.failure?.code, exchange.res.status]);
      });
    const { send } = await (await testApi(testNode(), { extend })).bearer();
    await send("GET", `${OPS}/memories/abcd`);
    expect(seen).toEqual([["builder", "get", "not_found", 404]]);
  });
});
