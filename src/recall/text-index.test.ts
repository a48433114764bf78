import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { as, testNode } from "../../test/support/nodes.js";

const SECRET = "Quokkaville zqxjkvbw 机密文件";

function holdsSecret({ parts: { home } }) {
  const files = readdirSync(home.dir).filter((name) => name.startsWith("fleetmem.db"));
  // The index stores a term less the start that it shares with the one before, so look for the ends.
  return files.some((name) =>
    ["okkavill", "xjkvbw", "密文"].some((end) => readFileSync(join(home.dir, name)).includes(end)),
  );
}

test.each([
  ["alone", 0, false],
  ["among many", 3000, false],
  ["long after it was forgotten", 3000, true],
])("a purge leaves no word of a memory in the file: %s", async (_, others, isForgottenFirst) => {
  const node = testNode();
  const agent = as(node);
  const fill = async (from) => {
    for (let start = from; start < from + others / 2; start += 100) {
      const records = Array.from({ length: 100 }, (_, n) => ({
        text: `Entry ${start + n} of ledger q${(start + n) * 7919}`,
      }));
      await agent.import({ records });
    }
  };
  await fill(0);
  const { id } = await agent.remember({ text: SECRET });
  await agent.revise({ id, text: `${SECRET} again` });
  if (isForgottenFirst) await agent.forget({ id });
  await fill(10_000);
  expect(holdsSecret(node)).toBe(true);
  await agent.forget({ id, purge: true });
  expect(holdsSecret(node)).toBe(false);
  node.parts.store.db.exec("INSERT INTO text_index (text_index) VALUES ('integrity-check')");
  expect((await agent.recall({ query: "ledger" })).results).toHaveLength(others && 10);
});
