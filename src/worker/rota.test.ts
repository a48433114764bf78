import { afterEach, expect, test, vi } from "vitest";
import { systemClock } from "../environment.js";
import { LIMITS } from "../limits.js";
import { Rota } from "./rota.js";

afterEach(() => vi.useRealTimers());

function rotaOf(links: number) {
  vi.useFakeTimers();
  const [rota, visited] = [new Rota(systemClock, () => links), []];
  const visit = (name) => async () => visited.push(name) > 0;
  return { rota, visited, visit };
}

test("under steady writes every link still gets its turn within one wait, not one wait each", async () => {
  const { rota, visited, visit } = rotaOf(24);
  rota.hold();
  for (let link = 0; link < 24; link++) void rota.take(visit(link));
  const counts = [];
  for (let ms = 0; ms < LIMITS.longPollMs + 3000; ms += 1000) {
    rota.hold();
    counts.push(visited.length);
    await vi.advanceTimersByTimeAsync(1000);
  }
  expect([counts[20], visited.length]).toEqual([0, 24]);
});

test("a hanging peer holds up the next link for one turn", async () => {
  const { rota, visited, visit } = rotaOf(2);
  void rota.take(() => new Promise(() => {}));
  void rota.take(visit("next"));
  await vi.advanceTimersByTimeAsync(LIMITS.rotaTurnMs - 1);
  expect(visited).toEqual([]);
  await vi.advanceTimersByTimeAsync(2);
  expect(visited).toEqual(["next"]);
});
