import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

test("on the operational notes, recall is never worse than stemmed BM25, in any kind of question", async () => {
  const args = ["--import", "tsx", "bench/recall.ts", "--no-ablation", "--json"];
  const [plain, ours] = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout).rankers;
  expect(ours.all["recall@10"]).toBeGreaterThan(0.78);
  for (const [category, scores] of Object.entries(plain.categories)) {
    expect(ours.categories[category]["recall@10"], category).toBeGreaterThanOrEqual(scores["recall@10"]);
  }
});

test("a prompt brings the evidence, an everyday one nothing, and episodes cost deliberate memories nothing", async () => {
  const args = ["--import", "tsx", "bench/unasked.ts", "bench/recall/facts", "--json"];
  const { facts } = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
  expect(Math.min(facts.changed, facts.standing, facts.exact)).toBeGreaterThanOrEqual(0.7);
  expect(facts["silent if everyday"]).toBeGreaterThanOrEqual(0.9);
  expect(Math.max(facts["first lost"], facts["five lost"])).toBeLessThanOrEqual(0.02);
});

test("by text alone, a changed fact's latest note comes first, and a standing fact keeps its place", async () => {
  const args = ["--import", "tsx", "bench/current-facts.ts", "bench/recall/facts", "bench/recall/changing", "--json"];
  for (const scores of Object.values(JSON.parse((await promisify(execFile)(process.execPath, args)).stdout))) {
    expect(scores.changed).toBeGreaterThanOrEqual(0.6);
    expect(scores.standing).toBeGreaterThanOrEqual(0.9);
  }
}, 180_000);
