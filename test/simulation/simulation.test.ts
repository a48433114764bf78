import { expect, test } from "vitest";
import { simulate } from "./bundle.js";

// A few histories, to keep the simulator working. `.ci/run` runs hundreds, and the planted bugs.

test("histories hold every promise, and a seed gives one trace whatever ran before it", async () => {
  const run = async (...args) => JSON.parse((await simulate([...args, "--json"], "pipe")).stdout);
  const all = await run("--seeds", "12");
  expect(all.failures).toEqual([]);
  expect(new Set(all.traces).size).toBe(12);
  expect((await run("--from", "9", "--seeds", "4")).traces).toEqual(all.traces.slice(8));
});
