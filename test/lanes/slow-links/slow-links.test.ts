import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { describe, test } from "vitest";
import { readLabelled } from "../../../bench/recall/labelled.js";
import { ask, DEPTH, mean } from "../../../bench/recall/scores.js";
import { open } from "../../../src/index.js";
import { backgroundPid, distantFleet } from "../../support/distant.js";

// Real processes and real timeouts. Each scenario spends its time waiting, so they all run at once.

const PATIENTLY = { timeout: 240_000, interval: 2000 };
const noise = (bytes: number) =>
  randomBytes(bytes / 2)
    .toString("hex")
    .replace(/.{8}/g, "$& ")
    .slice(0, bytes);

async function importInto(home, root: string, name: string, count: number, bytes: number) {
  const file = join(root, `${name}.jsonl`);
  writeFileSync(file, Array.from({ length: count }, () => JSON.stringify({ text: noise(bytes) })).join("\n"));
  await home.json("import", file, "--local");
}

async function level(expect, memories: number, ...homes) {
  for (const home of homes)
    await expect.poll(async () => (await home.json("status")).workspaces[0]?.memories, PATIENTLY).toBe(memories);
  expect(new Set(await Promise.all(homes.map((home) => home.digest("ops")))).size).toBe(1);
}

describe.concurrent("slow links", { timeout: 600_000 }, () => {
  test("a catch-up of over a megabyte ends at 50 KB/s", async (context) => {
    const { root, hub, edgeAt } = await distantFleet(context);
    const edge = await edgeAt("edge", { roundTripMs: 100, bytesPerSec: 50_000 });
    await importInto(hub, root, "hub", 600, 2000);
    await edge.json("sync");
    await level(context.expect, 600, edge, hub);
  });

  test("a worker converges at 100 KB/s with a megabyte each way", async (context) => {
    const { root, hub, edgeAt } = await distantFleet(context);
    const edge = await edgeAt("edge", { roundTripMs: 100, bytesPerSec: 100_000 });
    await importInto(hub, root, "hub", 550, 2000);
    await importInto(edge, root, "edge", 550, 2000);
    await edge.mcp();
    await level(context.expect, 1100, edge, hub);
  });

  test("one command clears a backlog of 3,000 at 5 Mbit/s and 250 ms", async (context) => {
    const { root, hub, edgeAt } = await distantFleet(context);
    const edge = await edgeAt("edge", { roundTripMs: 250, bytesPerSec: 625_000 });
    await importInto(edge, root, "edge", 3000, 400);
    await edge.json("recall", "anything");
    await level(context.expect, 3000, hub, edge);
    await context.expect.poll(() => backgroundPid(edge), PATIENTLY).toBeUndefined();
  });

  test("at 600 ms and 20 KB/s, one frame that outlasts any timeout passes each way", async (context) => {
    const { expect } = context;
    const { hub, edgeAt } = await distantFleet(context);
    const speed = { roundTripMs: 600, bytesPerSec: 20_000 };
    const [writer, reader] = [await edgeAt("writer", speed), await edgeAt("reader", speed)];
    const text = noise(500_000);
    expect(await writer.run(["state", "write", "plan.md", "-"], { input: text })).toMatchObject({ code: 0 });
    await expect.poll(() => hub.digest("ops"), PATIENTLY).toBe(await writer.digest("ops"));
    await reader.json("sync");
    // A fresh read's deadline has followed the round trip.
    const read = await reader.json("state", "read", "plan.md", "--fresh");
    expect(read.guard.verdict).toBe("PEER_AVAILABLE");
    expect(read.documents[0].text).toBe(text);
  });

  test("recall from edge to edge gives the same answers at 300 ms and 100 KB/s", async (context) => {
    const { expect } = context;
    const data = process.env.RECALL_DATA ?? "bench/recall/notes";
    const { notes, questions } = readLabelled(data);
    const { edgeAt } = await distantFleet(context);
    const speed = { roundTripMs: 300, bytesPerSec: 100_000 };
    const homes = [await edgeAt("writer", speed), await edgeAt("reader", speed)];
    const digestsOf = async (home) => (await home.json("status")).workspaces.map(({ digest }) => digest);

    // Ordinary commands only, as in the README: nobody runs `sync`.
    const startedAt = Date.now();
    expect(await homes[0].json("import", join(data, "memories.jsonl"))).toMatchObject({ imported: notes.length });
    const recalled = () => homes[1].json("recall", "anything").then(() => digestsOf(homes[1]));
    await expect.poll(recalled, PATIENTLY).toEqual(await digestsOf(homes[0]));
    const tookSec = Math.round((Date.now() - startedAt) / 1000);

    const nodes = await Promise.all(homes.map(({ dir }) => open({ home: dir, worker: false })));
    context.onTestFinished(async () => void (await Promise.all(nodes.map((node) => node.close()))));
    const outcomes = await ask(questions, async ({ workspace, query }) => {
      // The other scenarios' proxies run in this process.
      await setImmediate();
      const answers = nodes.map((node) => node.as({ workspace, local: true }).recall({ query, limit: DEPTH }));
      const [expected, { results }] = await Promise.all(answers);
      expect(results).toEqual(expected.results);
      return results.map(({ meta }) => String(meta.ref));
    });
    const score = mean(outcomes.map(({ recall }) => recall));
    expect(score).toBeGreaterThan(0.6);
    console.log(
      `${notes.length} memories in ${tookSec} s; ${questions.length} equal answers; recall@${DEPTH} ${score}`,
    );
  });
});
