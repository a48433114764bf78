import { expect, onTestFinished, test, vi } from "vitest";
import { as, BUILDER, testNode } from "../../test/support/nodes.js";
import { documentId, putDocument } from "../features/documents/document.js";
import { DOCUMENT } from "../features/documents/kinds.js";
import { ACTION } from "../log/header.js";
import type { Node } from "../node.js";

const path = "log.md";
const APPENDS = 100;

function appendAll({ parts: { store, writer } }: Node, texts: string[]) {
  const drafts = texts.map((text) => putDocument("ops", { path, text, owner: "builder" }));
  store.write(() =>
    writer.commitAll(drafts.map((put) => ({ author: BUILDER, drafts: [{ ...put, action: ACTION.append }] }))),
  );
}

async function longDocument() {
  const node = testNode();
  await as(node).stateWrite({ path, text: "entry 0" });
  appendAll(
    node,
    Array.from({ length: APPENDS }, (_, n) => `entry ${n + 1}`),
  );
  return node;
}

const reopened = ({ parts }: Node) => testNode({ home: parts.home.dir });
const linesIn = async (node: Node) => (await as(node).stateRead({ paths: [path] })).documents[0].text.split("\n");

/** The result of a call, and how many bodies of entries it parsed. */
async function counted<Result>(call: () => Promise<Result>) {
  const parse = vi.spyOn(JSON, "parse");
  onTestFinished(() => parse.mockRestore());
  const result = await call();
  const bodies = parse.mock.calls.filter(([text]) => text.includes('"text":"entry')).length;
  parse.mockRestore();
  return { result, bodies };
}

test.each(["live", "deleted"])("the audit and the feed read no appends of a %s document", async (state) => {
  const node = await longDocument();
  if (state === "deleted") await as(node).stateDelete({ path });
  const versions = APPENDS + (state === "deleted" ? 2 : 1);

  const audit = await counted(() => as(reopened(node)).audit({ workspace: "ops" }));
  expect(audit.result.entries.map(({ about }) => about)).toEqual(Array(versions).fill(path));
  expect(audit.bodies).toBeLessThanOrEqual(1);
  const feed = await counted(() => as(reopened(node)).changes({ after: "0", limit: 1000 }));
  expect(feed.result.results.map(({ subject }) => subject)).toEqual(Array(versions).fill(path));
  expect(feed.bodies).toBeLessThanOrEqual(1);
});

test("the audit and the feed do not reread, for each entry, a forgotten memory with many versions", async () => {
  const node = testNode();
  const { id } = await as(node).remember({ text: "entry 0" });
  for (let n = 1; n < 20; n++) await as(node).revise({ id, text: `entry ${n}` });
  await as(node).forget({ id });
  const audit = await counted(() => as(node).audit({ about: "staging" }));
  expect([audit.result.entries.length, audit.bodies]).toEqual([21, 1]);
  const { result, bodies } = await counted(() => as(node).changes({ after: "0" }));
  expect(result.results.map(({ text }) => text)).toEqual(Array(21).fill(null));
  expect(bodies).toBe(0);
});

test("an append reads the earlier ones once in a new process, and not again", async () => {
  const node = reopened(await longDocument());
  const append = (text: string) => counted(() => as(node).stateAppend({ path, text }));
  expect((await append("entry a")).bodies).toBeLessThan(APPENDS + 10);
  expect((await append("entry b")).bodies).toBeLessThan(10);
  expect((await linesIn(node)).slice(-3)).toEqual(["entry 100", "entry a", "entry b"]);
});

test("appends that arrive together are put in order once", async () => {
  const node = await longDocument();
  const sort = vi.spyOn(Array.prototype, "sort");
  onTestFinished(() => sort.mockRestore());
  appendAll(
    node,
    Array.from({ length: 50 }, (_, n) => `later ${n}`),
  );
  expect(sort.mock.contexts.filter((list) => list.length > APPENDS).length).toBeLessThan(10);
  expect(await as(node).verify()).toMatchObject({ ok: true });
});

test("a long document that was read before shows a rollback, a write, and another process's purge", async () => {
  const node = await longDocument();
  const { store, records } = node.parts;
  const id = documentId("ops", path);
  const undone = (work: () => void) =>
    expect(() =>
      store.write(() => {
        work();
        records.find("ops", id, DOCUMENT);
        throw new Error("undone");
      }),
    ).toThrow("undone");

  undone(() => appendAll(node, ["never"]));
  // It takes the slot that the rollback gave up.
  appendAll(reopened(node), ["instead"]);
  expect((await linesIn(node)).slice(-2)).toEqual(["entry 100", "instead"]);

  const heads = records.find("ops", id, DOCUMENT).heads.map((head) => head.id);
  const drafts = [putDocument("ops", { path, text: "rewritten", owner: "builder" }, heads)];
  undone(() => node.parts.writer.commitAll([{ author: BUILDER, drafts }]));
  expect(await linesIn(node)).toHaveLength(APPENDS + 2);

  await as(node).stateTransfer({ path, owner: "builder-2" });
  expect(await linesIn(node)).toHaveLength(APPENDS + 2);
  await as(reopened(node), { agent: "builder-2" }).forget({ id, purge: true });
  expect((await as(node).stateHistory({ path })).versions.filter(({ text }) => text)).toEqual([]);
  await expect(linesIn(node)).rejects.toMatchObject({ code: "not_found" });
});
