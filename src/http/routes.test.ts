import { expect, test } from "vitest";
import * as z from "zod";
import { testApi } from "../../test/support/api.js";
import { as, joined, listen, testNode } from "../../test/support/nodes.js";
import { loadOperation, OPERATION_NAMES } from "../catalog.js";
import { ROUTES } from "./routes.js";

test("every operation that an agent can do has a route, and no other has", async () => {
  const forAgents = [];
  for (const name of OPERATION_NAMES) if ((await loadOperation(name)).access !== "admin") forAgents.push(name);
  expect([...new Set(ROUTES.map(({ operation }) => operation))].sort()).toEqual(forAgents.sort());
});

test("the OpenAPI document has every route, with the operation's own fields", async () => {
  const { url } = await testApi();
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  for (const { method, path, operation, adapter } of ROUTES) {
    const { parameters, requestBody } = paths[path][method.toLowerCase()];
    const inBody = Object.keys(requestBody?.content["application/json"].schema.properties ?? {});
    const { shape } = (await loadOperation(operation)).input;
    expect([...parameters.map(({ name }) => name), ...inBody], path).toEqual(
      expect.arrayContaining(Object.keys(shape).filter((name) => name !== adapter?.replaces)),
    );
  }
  const remember = paths["/v1/workspaces/{workspace}/memories"].post.requestBody.content["application/json"].schema;
  expect(remember).toMatchObject({ required: ["text", "session"], properties: { tags: { type: "array" } } });
  const ids = Object.values(paths).flatMap((methods) => Object.values(methods).map(({ operationId }) => operationId));
  expect(new Set(ids).size).toBe(ids.length);
});

test("every route succeeds, with the status and the shape that the document gives", async () => {
  const hub = testNode();
  const port = await listen(hub);
  const { node, url, bearer } = await testApi(await joined(hub, "edge"));
  const { send } = await bearer();
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  const untried = new Set(ROUTES.map(({ operation }) => operation));
  const call = async (name, { id, ...fields } = {}) => {
    const { method, path } = ROUTES.find(({ operation }) => operation === name);
    const { access, input } = await loadOperation(name);
    const given = { ...fields, ...(access === "write" && { session: "s" }) };
    if ("path" in input.shape && !path.includes("{path}")) given.path = "now.md";
    const at = path.replace("{workspace}", "ops").replace("{id}", id).replace("{path}", "now.md");
    const isInQuery = method === "GET" || method === "DELETE";
    const { status, body } = await (isInQuery
      ? send(method, `${at}?${new URLSearchParams(given)}`)
      : send(method, at, given));
    expect(body.error, name).toBeUndefined();
    const { schema } = paths[path][method.toLowerCase()].responses[status].content["application/json"];
    expect(z.fromJSONSchema(schema).safeParse(body).error, name).toBeUndefined();
    untried.delete(name);
    return body;
  };

  const memory = { text: "Deploys need the VPN.", subject: "staging" };
  const decision = { decision: "Use the VPN", rationale: "It is safe" };
  const { id } = await call("remember", { ...memory, similar: true });
  await call("revise", { id, text: "Deploys need the bastion." });
  await call("capture", { messages: [{ role: "user", content: "I use the VPN." }], subject: "staging" });
  await call("import", { records: [memory, {}] });
  await call("stateInit", { governor: "builder", documents: [{ path: "now.md", text: "One." }] });
  await call("stateWrite", { text: "Two.", base: (await call("stateRead")).version });
  await call("stateResolve", { text: "Two." });
  await call("stateAppend", { text: "Three." });
  await call("stateAccept", { id: (await call("statePropose", { text: "Four." })).id });
  const proposal = await call("statePropose", { text: "Five." });
  await call("decide", decision);
  await call("writeBack", { memories: [memory], decisions: [{ ...decision, rationale: "Still" }] });
  for (const name of ["get", "history"]) await call(name, { id });
  await call("recall", { query: "vpn", explain: true });
  await call("review");
  await call("changes", { after: "0" });
  await call("guardEvaluate", { peer: "hub", available: false, nowEpoch: 1 });

  const tasks = [];
  for (const title of ["One", "Two", "Three"]) tasks.push({ id: (await call("taskAdd", { title })).id });
  await call("taskClaim");
  for (const name of ["taskRenew", "taskGet", "taskRelease", "taskCancel"]) await call(name, tasks[0]);
  await call("taskClaim");
  await call("taskFail", { ...tasks[1], reason: "Locked." });
  await call("taskClaim");
  await call("taskDone", { ...tasks[2], writeBack: { memories: [memory] } });
  const sent = await call("send", { text: "Ready?", to: ["builder"], needsReply: true });
  for (const name of ["taskList", "inbox", "wait", "who"]) await call(name);
  await call("inboxAck", { ids: [sent.id] });

  await call("importSource", { source: "/notes" });
  await call("importSettle", { source: "/notes", files: [{ path: "/notes/a.md", records: 1, said: [[1, 1]] }] });

  await port.stop();
  await as(hub).stateAppend({ path: "now.md", text: "Meanwhile." });
  expect((await call("stateRead")).guard.verdict).toBe("USE_STALE_FALLBACK");
  await listen(hub, port.url);
  await as(node).sync();
  const reads = "list export stateList stateHistory decisions preflight brief sessions policyShow workspaceList status";
  for (const name of reads.split(" ")) await call(name);
  await call("reconcile", { id: (await call("obligations", { receipts: true })).results[0].id, note: "Seen." });

  await call("stateDecline", { id: proposal.id });
  await call("stateTransfer", { owner: "helper" });
  await call("stateDelete");
  await call("forget", { id });
  await call("restore", { id });
  await call("forgetAbout", { about: "staging", purge: true });
  expect([...untried]).toEqual([]);
});
