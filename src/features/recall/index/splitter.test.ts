import { availableParallelism } from "node:os";
import { expect, test } from "vitest";
import { as, testNode } from "../../../../test/support/nodes.js";
import { LIMITS } from "../../../limits.js";
import type { ViewEntry } from "../../../records/view.js";
import { splitOf } from "./split.js";
import { Splitter } from "./splitter.js";

const TEXTS = [
  "We moved from npm to pnpm, pnpm!",
  "Is getUserById in infra/prod.tf?",
  "数据库 Généralisations ⚠️",
  "the",
];

function entries(word: string, count: number): ViewEntry[] {
  return Array.from({ length: count }, (_, index) => ({
    log: 1 + (index % 2),
    ref: index + 1,
    text: `${TEXTS[index % TEXTS.length]} ${word}${index}`,
    subject: `service-${index % 7}`,
    tags: index % 3 === 0 ? ["ops", "on call"] : [],
    isEpisode: index % 5 === 0,
  }));
}

test.skipIf(availableParallelism() < 2)("the thread's splits are this one's, and never a dropped entry's", async () => {
  const splitter = new Splitter();
  let kept: ViewEntry[] = [];
  const round = (): number => {
    expect(JSON.stringify(splitter.split(kept))).toBe(JSON.stringify(kept.map(splitOf)));
    // After a rollback, other records get the same refs.
    for (const entry of entries("undone", 100)) splitter.expect(entry);
    kept = entries("kept", LIMITS.splitThreadAfter / 4);
    for (const entry of kept) splitter.expect(entry);
    return splitter.spared;
  };
  await expect.poll(round).toBeGreaterThan(LIMITS.splitThreadAfter);
});

test("an import that is long enough to start the thread is indexed whole", async () => {
  const me = as(testNode());
  const records = entries("word", 2 * LIMITS.splitThreadAfter).map(({ text, subject, tags }) => ({
    text,
    subject,
    tags,
  }));
  for (let start = 0; start < records.length; start += LIMITS.importBatchRecords)
    await me.import({ records: records.slice(start, start + LIMITS.importBatchRecords) });
  expect(await me.verify()).toMatchObject({ ok: true });
  const { results } = await me.recall({ query: `word${records.length - 1}` });
  expect(results[0]?.text).toBe(records.at(-1)?.text);
});
