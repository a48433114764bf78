import { expect, test } from "vitest";
import { runMesh } from "../../scripts/fleet/mesh.js";
import { tempDir } from "../../test/support/nodes.js";
import { LIMITS } from "../limits.js";
import { Mesh } from "./mesh.js";

const lacking = (...lacks: string[]) => ({ stored: 0, filled: 0, lacks });

function meshWithTimers({ isInQuorum = false } = {}) {
  const timers = new Set<{ delayMs: number; task: () => void }>();
  const after = (delayMs, task) => {
    const timer = { delayMs, task };
    timers.add(timer);
    return () => timers.delete(timer);
  };
  const mesh = new Mesh({ now: () => 0, after }, { peers: () => ["a", "b"], isInQuorum: () => isInQuorum });
  const fire = (delayMs: number) => [...timers].find((timer) => timer.delayMs === delayMs).task();
  return { fire, ask: (asker, first, second = first) => mesh.takeTurnAsking(asker, "ops", first, async () => second) };
}

test("a second peer is not asked for what the first then delivers", async () => {
  const { ask } = meshWithTimers();
  expect(await ask("a", lacking("f"))).toEqual(lacking("f"));
  const second = ask("b", lacking("f"), lacking());
  await ask("a", lacking());
  expect(await second).toEqual(lacking());
  expect(await ask("a", lacking("g"), lacking())).toEqual(lacking("g"));
});

test.each([LIMITS.askingTurnMs, LIMITS.askingWaitMs])("a silent peer delays the next by %i ms at most", async (ms) => {
  const { ask, fire } = meshWithTimers();
  await ask("a", lacking("f"));
  const second = ask("b", lacking("f"));
  fire(ms);
  expect(await second).toEqual(lacking("f"));
});

test("a member of a quorum never waits to ask", async () => {
  const { ask } = meshWithTimers({ isInQuorum: true });
  await ask("a", lacking("f"));
  expect(await ask("b", lacking("f"), lacking())).toEqual(lacking("f"));
});

test("a full mesh converges, and a node receives a whole frame at most twice on average", async () => {
  const { copiesPerFrame } = await runMesh(tempDir(), { size: 5, writes: 50, everyMs: 0 });
  expect(copiesPerFrame).toBeGreaterThanOrEqual(1);
  expect(copiesPerFrame).toBeLessThanOrEqual(2);
});
