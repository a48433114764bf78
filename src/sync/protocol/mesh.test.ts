import { expect, test } from "vitest";
import { LIMITS } from "../../limits.js";
import { echoDelayMs, Mesh } from "./mesh.js";

const lacking = (...lacks: string[]) => ({ stored: 0, filled: 0, lacks });

function meshWithTimers({ isInQuorum = false } = {}) {
  const timers = new Set<{ delayMs: number; task: () => void }>();
  const after = (delayMs, task) => {
    const timer = { delayMs, task };
    timers.add(timer);
    return () => timers.delete(timer);
  };
  const time = { nowMs: 0 };
  const mesh = new Mesh({ now: () => time.nowMs, after }, { peers: () => ["a", "b"], isInQuorum: () => isInQuorum });
  const fire = (delayMs: number) => [...timers].find((timer) => timer.delayMs === delayMs).task();
  return {
    time,
    fire,
    ask: (asker, first, second = first, lacks = []) =>
      mesh.takeTurnAsking(asker, { workspace: "ops", lacks }, first, async () => second),
  };
}

test("a second peer is not asked for what the first then delivers", async () => {
  const { ask } = meshWithTimers();
  expect(await ask("a", lacking("f"))).toEqual(lacking("f"));
  const second = ask("b", lacking("f"), lacking());
  await ask("a", lacking());
  expect(await second).toEqual(lacking());
  expect(await ask("a", lacking("g"), lacking())).toEqual(lacking("g"));
});

test("a silent peer loses its turn to the next", async () => {
  const { ask, fire } = meshWithTimers();
  await ask("a", lacking("f"));
  const second = ask("b", lacking("f"));
  fire(LIMITS.askingTurnMs);
  expect(await second).toEqual(lacking("f"));
});

test("an answer that came after its turn makes the next turns longer", async () => {
  const { ask, fire, time } = meshWithTimers();
  await ask("a", lacking("f"));
  fire(LIMITS.askingTurnMs);
  time.nowMs = 3000;
  await ask("a", lacking("g"));
  const second = ask("b", lacking("g"));
  fire(6000);
  expect(await second).toEqual(lacking("g"));
});

test("a long line ends an exchange's wait, and it asks for nothing out of turn", async () => {
  const { ask, fire } = meshWithTimers();
  await ask("a", lacking("f"));
  const second = ask("b", lacking("f"));
  fire(LIMITS.askingWaitMs);
  expect(await second).toEqual(lacking());
});

test("a peer that waits for frames itself is never kept waiting", async () => {
  const { ask } = meshWithTimers();
  await ask("a", lacking("f"));
  expect(await ask("b", lacking("f"), lacking("f"), ["theirs"])).toEqual(lacking());
});

test("a member of a quorum never waits to ask", async () => {
  const { ask } = meshWithTimers({ isInQuorum: true });
  await ask("a", lacking("f"));
  expect(await ask("b", lacking("f"), lacking())).toEqual(lacking("f"));
});

test("echoes spread out as a mesh grows, and an edge's do not", () => {
  const delays = (links) => [0, 255].map((byte) => echoDelayMs(() => Buffer.of(byte), links) / LIMITS.echoDelayMs);
  expect([delays(1), delays(2), delays(24)]).toEqual([
    [1, 1],
    [1, 1],
    [1, 12],
  ]);
});
