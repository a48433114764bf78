import { expect, test } from "vitest";
import { OPS, testApi } from "../../test/support/api.js";
import { as } from "../../test/support/nodes.js";
import { loadOperation } from "../catalog.js";
import { ROUTES } from "./routes.js";

async function twoCustomers() {
  const api = await testApi();
  const owner = as(api.node);
  const bobs = await owner.remember({ subject: "bob", text: "Has a zebra allergy, says Okafor.", key: "k" });
  const anns = await owner.remember({ subject: "ann", text: "Has a zebra allergy." });
  return { ...api, owner, bobs, anns, ann: await api.bearer({ about: "ann" }) };
}

test("no route shows or changes another subject's memory, whatever it is asked", async () => {
  const { ann, bobs, owner } = await twoCustomers();
  const probes = { query: "zebra allergy", about: "bob", subject: "bob", text: "Has a zebra allergy!", similar: true };
  const always = { session: "s", after: "0", purge: true, explain: true, records: [{ text: "x", subject: "bob" }] };
  for (const { method, path, operation } of ROUTES) {
    const { shape } = (await loadOperation(operation)).input;
    const { about: _, subject: __, ...unnamed } = probes;
    for (const offered of [probes, unnamed]) {
      const fields = Object.entries({ ...offered, ...always }).filter(
        ([name]) => name in shape && (name !== "after" || operation === "changes"),
      );
      const at = path.replace("{workspace}", "ops").replace(/\{\w+\}/g, bobs.id.slice(0, 8));
      const { text, status } =
        method === "GET"
          ? await ann.send(method, `${at}?${new URLSearchParams(fields)}`)
          : await ann.send(method, at, Object.fromEntries(fields));
      expect(status, at).toBeLessThan(500);
      expect(text, at).not.toMatch(new RegExp(`Okafor|"bob"|${bobs.id}|${bobs.version}`));
    }
  }
  expect(await owner.list({ about: "bob" })).toMatchObject({ total: 1, results: [{ version: bobs.version }] });
  expect((await ann.send("GET", "/v1/status")).status).toBe(403);
});

test("it reads and writes its own subject, with keys of its own", async () => {
  const { ann } = await twoCustomers();
  expect((await ann.send("POST", `${OPS}/memories`, { text: "Likes tea.", session: "s", key: "k" })).status).toBe(201);
  const { body } = await ann.send("GET", `${OPS}/memories`);
  expect([body.total, ...body.results.map(({ subject }) => subject)]).toEqual([2, "ann", "ann"]);
  const wider = { caller: { workspace: "ops", scope: { workspaces: null, about: "bob" } } };
  expect((await ann.send("POST", "/v1/calls/list", wider)).status).toBe(403);
});

test("the start of an id says nothing of other subjects' ids", async () => {
  const { ann, owner, anns } = await twoCustomers();
  await owner.import({
    records: [{ kind: "memory", id: anns.id.slice(0, 6).padEnd(32, "0"), text: "A twin.", subject: "bob" }],
  });
  await expect(owner.get({ id: anns.id.slice(0, 6) })).rejects.toThrow(/fits several/);
  expect((await ann.send("GET", `${OPS}/memories/${anns.id.slice(0, 6)}`)).body.id).toBe(anns.id);
  for (const digit of "0123456789abcdef") expect((await ann.send("GET", `${OPS}/memories/${digit}`)).status).toBe(404);
});

test("scores do not say how often others use a word", async () => {
  const { ann, owner } = await twoCustomers();
  const ask = async () => (await ann.send("POST", `${OPS}/recall`, { query: "zebra", explain: true })).body.results;
  const before = await ask();
  await owner.import({ records: Array.from({ length: 50 }, (_, n) => ({ text: `note ${n}`, subject: "bob" })) });
  expect(before).toHaveLength(1);
  expect(await ask()).toEqual(before);
});

test("events pass over other subjects", async () => {
  const { ann, owner, anns, bobs } = await twoCustomers();
  const stream = await ann.follow(`${OPS}/events?after=0`);
  await owner.forget({ id: bobs.id });
  await owner.import({ records: Array.from({ length: 700 }, (_, n) => ({ text: `note ${n}`, subject: "bob" })) });
  await owner.forget({ id: anns.id });
  const seen = () => stream.events().map(({ id, action }) => [id, action]);
  await expect.poll(seen).toEqual([
    [anns.id, "put"],
    [anns.id, "forget"],
  ]);
  expect(stream.raw.match(/^id: /gm)).toHaveLength(2);
});

test("over MCP it gets the memory tools alone", async () => {
  const client = await (await twoCustomers()).ann.mcp();
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["remember", "recall", "revise", "forget"]);
  const saved = await client.callTool({ name: "remember", arguments: { text: "Has a zebra allergy, says nobody." } });
  expect(saved.structuredContent.similar.map(({ subject }) => subject)).toEqual(["ann"]);
  expect((await client.callTool({ name: "status" })).structuredContent.error.code).toBe("forbidden");
});
