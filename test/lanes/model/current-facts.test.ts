import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

const run = async (...args) => (await promisify(execFile)(process.execPath, ["--import", "tsx", ...args])).stdout;

test("with the model, the current fact comes first, and similar and match tell the rest", {
  timeout: 900_000,
}, async () => {
  const { facts } = JSON.parse(await run("bench/current-facts.ts", "bench/recall/facts", "--embeddings", "--json"));
  const least = {
    first: 0.65,
    five: 0.9,
    changed: 0.7,
    standing: 0.9,
    past: 0.5,
    similar: 0.8,
    "strong if right": 0.8,
    "not strong if none": 0.6,
  };
  for (const [name, share] of Object.entries(least)) expect(facts[name], name).toBeGreaterThanOrEqual(share);
});

test("the model's benchmark gets right answers", { timeout: 900_000 }, async () => {
  expect(await run("bench/model.ts", "--size", "400")).toContain("hold one model process");
});
