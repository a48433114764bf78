import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { as, testNode } from "../../../../test/support/nodes.js";
import type { Node } from "../../../node.js";
import { TextIndex } from "./text-index.js";

const path = "log.md";
/** Too many terms to wait outside FTS5, and enough words for several appends to leave the postings' length alone. */
const PAGE = `${Array.from({ length: 1600 }, (_, n) => `w${n}q`).join(" ")} the twice twice getUserById 数据库`;

/** All that the index says, wherever it keeps it. */
function indexOf({ parts: { store } }: Node) {
  store.db.exec("CREATE VIRTUAL TABLE IF NOT EXISTS temp.entries USING fts5vocab(main, text_index, instance)");
  const waiting = store.values<[number, string]>("SELECT posting, terms FROM text_waiting").all();
  const entries = [
    ...store.values<[string]>("SELECT doc || ' ' || term FROM entries").all().flat(),
    ...waiting.flatMap(([posting, terms]) =>
      terms
        .trim()
        .split(" ")
        .map((term) => `${posting} ${term}`),
    ),
  ];
  return {
    entries: [...new Set(entries)].sort(),
    traces: store.sql("SELECT * FROM text_traces").all(),
    totals: store.sql("SELECT * FROM text_totals WHERE records <> 0 OR words <> 0").all(),
  };
}

const WORDS = "w1q w2q twice the of log md new getuserbyid getUserById user 数 数据 é \u0301 why? a-b c++ \n".split(
  " ",
);
const lines = fc.array(fc.array(fc.constantFrom(...WORDS), { maxLength: 12 }), { minLength: 1, maxLength: 25 });

test("appends leave the index as a rebuild would, and a purge then leaves nothing", async () => {
  const property = fc.asyncProperty(lines, async (appends) => {
    const node = testNode();
    const { id } = await as(node).stateWrite({ path, text: PAGE });
    const append = (words: string[], n: number) =>
      as(node).stateAppend({ path, text: `${words.join(" ")}.`, key: `${n}` });
    for (const [n, words] of appends.entries()) await append(words, n);
    const extended = indexOf(node);
    expect(await as(node).verify()).toMatchObject({ ok: true });
    await as(node).rebuild();
    expect(extended).toEqual(indexOf(node));

    for (const [n, words] of appends.entries()) await append(words, 100 + n);
    await as(node).forget({ id, purge: true });
    expect(indexOf(node)).toEqual({ entries: [], traces: [], totals: [] });
    node.parts.store.db.exec("INSERT INTO text_index (text_index) VALUES ('integrity-check')");
  });
  await fc.assert(property, { numRuns: 3, examples: [[[WORDS, WORDS, ["the"], ["w3q", "w3q"], WORDS]]] });
});

test("an append to a long document does not index its text again", async () => {
  const node = testNode();
  await as(node).stateWrite({ path, text: PAGE });
  const removals = vi.spyOn(TextIndex.prototype, "remove");
  onTestFinished(() => removals.mockRestore());
  for (let n = 0; n < 20; n++) await as(node).stateAppend({ path, text: `zebra${n}` });
  // The postings hold a rounded length, which twenty words can change once.
  expect(removals.mock.calls.length).toBeLessThanOrEqual(1);
  expect((await as(node).recall({ query: "zebra19" })).results).toHaveLength(1);
});

test("a write that continues the last word is no append", async () => {
  const node = testNode();
  const { version: base } = await as(node).stateWrite({ path, text: `${PAGE} zeb` });
  await as(node).stateWrite({ path, text: `${PAGE} zebra`, base });
  expect((await as(node).recall({ query: "zebra" })).results).toHaveLength(1);
  expect((await as(node).recall({ query: "zeb" })).results).toEqual([]);
});
