import { once } from "node:events";
import { createServer, request } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { testApi } from "../test/support/api.js";
import { failure, tempDir } from "../test/support/nodes.js";
import { fleetmemTools } from "./frameworks/ai.js";
import { FleetmemStore } from "./frameworks/langgraph.js";
import { open } from "./index.js";

const SEAT = { agent: "builder", workspace: "ops", session: "run-1" };
const subjects = ({ results }) => results.map(({ subject }) => subject);

async function opened(options) {
  const node = await open(options);
  onTestFinished(() => node.close());
  return node;
}

const local = () => opened({ home: tempDir(), worker: false });

/** Through a proxy that passes on no header but the token, which is all that a server of release 1 reads. */
async function thin() {
  const { url, bearer } = await testApi();
  const proxy = createServer((incoming, outgoing) => {
    const options = { method: incoming.method, headers: { authorization: incoming.headers.authorization } };
    incoming.pipe(request(url + incoming.url, options, (answer) => answer.pipe(outgoing.writeHead(answer.statusCode))));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  return opened({ url: `http://127.0.0.1:${proxy.address().port}`, token: (await bearer()).token });
}

describe.each([
  ["a node", local],
  ["a thin client", thin],
])("as({ about }) on %s", (_, start) => {
  async function twoUsers() {
    const all = (await start()).as(SEAT);
    const bobs = await all.as({ about: "bob" }).remember({ text: "Has a zebra allergy, says Okafor.", key: "k" });
    const ann = all.as({ about: "ann" });
    await ann.remember({ text: "Has a zebra allergy.", key: "k" });
    return { all, ann, bobs };
  }

  test("reads and writes that subject alone", async () => {
    const { all, ann, bobs } = await twoUsers();
    expect(subjects(await ann.recall({ query: "zebra" }))).toEqual(["ann"]);
    expect(subjects(await ann.list({ about: "" }))).toEqual(["ann"]);
    expect((await ann.export()).records).toMatchObject([{ subject: "ann" }]);
    for (const name of ["get", "history", "forget"]) {
      expect(await failure(ann[name]({ id: bobs.id }))).toMatchObject({ code: "not_found" });
    }
    for (const call of [
      () => ann.remember({ text: "x", subject: "bob" }),
      () => ann.list({ about: "bob" }),
      () => ann.brief(),
      () => ann.status(),
      () => ann.tokenCreate({ agent: "builder" }),
    ]) {
      expect(await failure(call())).toMatchObject({ code: "forbidden" });
    }
    expect(subjects(await all.list({ about: "" })).sort()).toEqual(["ann", "bob"]);
  });

  test("no further handle gets out", async () => {
    const { ann } = await twoUsers();
    for (const options of [
      {},
      { session: "s" },
      { about: " ann " },
      { scope: undefined },
      { scope: { workspaces: null } },
    ]) {
      expect(subjects(await ann.as(options).list())).toEqual(["ann"]);
    }
    for (const options of [{ about: "bob" }, { scope: { workspaces: null, about: "bob" } }]) {
      expect(() => ann.as(options)).toThrow(/confined to the subject "ann"/);
    }
  });

  test("the framework adapters keep to it", async () => {
    const { all, ann } = await twoUsers();
    const tools = fleetmemTools(ann, SEAT);
    expect(Object.keys(tools)).toEqual(["remember", "recall", "revise", "forget"]);
    expect(await tools.recall.execute({ query: "zebra" }, {})).toMatch(/^(?!.*Okafor).*zebra/s);
    expect(() => fleetmemTools(ann, { ...SEAT, about: "bob" })).toThrow(/confined/);

    await new FleetmemStore(ann).put(["prefs"], "tea", { kind: "green" });
    expect(await new FleetmemStore(ann).get(["prefs"], "tea")).toMatchObject({ value: { kind: "green" } });
    expect(await new FleetmemStore(all.as({ about: "bob" })).get(["prefs"], "tea")).toBeNull();
  });
});

test("an about that names nobody is refused", async () => {
  const node = await local();
  for (const about of ["", " ", null, undefined, "undefined"]) {
    expect(() => node.as({ about })).toThrow(expect.objectContaining({ code: "identity_required" }));
  }
  expect(() => node.as({ about: 7 })).toThrow(/must be a string/);
});

test("an unknown option is warned about, once, and the call goes on", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const node = await opened({ home: tempDir(), worker: false, about: "ann" });
  for (const _ of [1, 2]) await node.as({ ...SEAT, abuot: "ann" }).list();
  await fleetmemTools(node, { ...SEAT, readonly: true, about: undefined }).status.execute({}, {});
  new FleetmemStore(node, { subjects: () => "ann" });
  await node.as(SEAT).importFile("test/fixtures/import/memories.jsonl", { dryRun: true, dryrun: true });
  expect(warn.mock.calls.map(([message]) => message)).toEqual([
    expect.stringMatching(/^open\(\) has no option "about".*as\(\{ about \}\)/),
    expect.stringMatching(/^as\(\) has no option "abuot".*about/),
    expect.stringMatching(/"readonly".*readOnly/),
    expect.stringMatching(/"about: undefined"/),
    expect.stringMatching(/"subjects"/),
    expect.stringMatching(/"dryrun"/),
  ]);
});
