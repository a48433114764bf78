import { watch } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { type TestHome, tempDir, testHome } from "../support/processes.js";

const SEED = 20_261_225;

async function idsIn(home: TestHome) {
  const { results, next } = await home.json("list", "--limit", "1000");
  expect(next).toBeNull();
  return results.map(({ id }) => id);
}

test("eight processes that write 50 memories each to one new home keep all 400", async () => {
  const home = testHome({}, join(tempDir(), "new"));
  const writers = Array.from({ length: 8 }, async (_, writer) => {
    const agent = await home.mcp("--agent", `agent-${writer}`, "--workspace", "ops");
    const ids: string[] = [];
    for (let index = 0; index < 50; index++) {
      ids.push((await agent.data("remember", { text: `Fact ${index} of ${writer}`, subject: "load" })).id);
    }
    return ids;
  });
  const acknowledged = (await Promise.all(writers)).flat();
  expect(new Set(acknowledged).size).toBe(400);
  expect((await idsIn(home)).sort()).toEqual(acknowledged.sort());
});

test(`kill -9 amid a stream of writes loses none that was acknowledged (seed ${SEED})`, async () => {
  const home = testHome();
  const acknowledged: string[] = [];
  const moments = fc.sample(fc.integer({ min: 1, max: 40 }), { seed: SEED, numRuns: 6 });
  // All at once, so that a process also dies while others wait for its lock.
  const victims = moments.map(async (killAfter, victim) => {
    const agent = await home.mcp("--agent", `agent-${victim}`, "--workspace", "ops");
    let answers = 0;
    // Three calls are always under way, so the signal finds the server in the middle of one.
    const streams = [0, 1, 2].map(async (stream) => {
      for (let index = 0; ; index++) {
        const text = `Fact ${victim}.${stream}.${index}`;
        acknowledged.push((await agent.data("remember", { text, subject: "crash" })).id);
        if (++answers === killAfter) process.kill(agent.pid, "SIGKILL");
      }
    });
    await Promise.allSettled(streams);
    expect(answers).toBeGreaterThanOrEqual(killAfter);
  });
  await Promise.all(victims);
  expect(await idsIn(home)).toEqual(expect.arrayContaining(acknowledged));
});

test("kill -9 while a first write creates the home leaves one that works, and a retry makes no duplicate", async () => {
  const runs = [1, 3, 6, 12, 24].map(async (killAtChange) => {
    const home = testHome();
    const words = ["remember", "The first fact.", "--key", "first"];
    const victim = home.start(words);
    let changes = 0;
    const watcher = watch(home.dir, () => ++changes === killAtChange && victim.child.kill("SIGKILL"));
    const { signal } = await victim.exited;
    watcher.close();
    const { id } = await home.json(...words);
    expect(await idsIn(home)).toEqual([id]);
    return signal;
  });
  expect(await Promise.all(runs)).toContain("SIGKILL");
});
