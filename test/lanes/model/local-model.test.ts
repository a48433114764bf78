import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { open } from "../../../dist/index.js";
import { testHome } from "../../support/processes.js";

const notes = (name) => fileURLToPath(new URL(`../../../bench/recall/notes/${name}.jsonl`, import.meta.url));

test("one command downloads the real model, and recall then goes by meaning", { timeout: 600_000 }, async () => {
  const home = testHome({ FLEETMEM_WORKSPACE: "shop", HF_ENDPOINT: process.env.HF_ENDPOINT });
  await home.json("import", notes("memories"));
  const query = "my SSH session keeps disconnecting";
  const texts = ({ results }) => results.map(({ text }) => text).join("\n");
  expect(texts(await home.json("recall", query))).not.toContain("VPN drops idle connections");

  const on = await home.run(["embeddings", "on", "--json"]);
  expect(on.json, on.stderr).toMatchObject({
    provider: "local",
    model: "Xenova/all-MiniLM-L6-v2",
    pending: 0,
    failed: 0,
  });
  // On a busy machine a one-shot command may give up on loading the model, and says so.
  await expect.poll(async () => texts(await home.json("recall", query))).toContain("VPN drops idle connections");

  const node = await open({ home: home.dir });
  onTestFinished(() => node.close());
  const agent = node.as({ agent: "builder", workspace: "shop", session: "run-1" });
  const { id } = await agent.remember({ subject: "office", text: "The espresso machine is descaled on Fridays." });
  await expect.poll(async () => (await node.status()).embeddings.pending).toBe(0);
  const answer = (input) =>
    vi.waitFor(async () => {
      const { notice, results } = await agent.recall(input);
      expect(notice).toBeUndefined();
      return results;
    }, 30_000);
  expect((await answer({ query: "coffee maker cleaning", mode: "semantic" }))[0].id).toBe(id);

  const questions = readFileSync(notes("questions"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const found = { text: 0, hybrid: 0 };
  for (const mode of Object.keys(found)) {
    for (const { query, evidence } of questions) {
      const refs = (await answer({ query, mode })).map(({ meta }) => meta.ref);
      found[mode] += evidence.filter((ref) => refs.includes(ref)).length / evidence.length / questions.length;
    }
  }
  expect(found.hybrid).toBeGreaterThan(Math.max(0.9, found.text));

  const mistyped = await home.error("embeddings", "on", "--model", join(home.dir, "no-such-model"));
  expect(mistyped.hint).toContain("No setting was changed");
});
