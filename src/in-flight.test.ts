import { expect, test } from "vitest";
import { InFlight } from "./in-flight.js";

test("waits for the calls under way, failed ones too, and not for later ones", async () => {
  const calls = new InFlight();
  let fail: (error: Error) => void;
  const failing = calls.track(new Promise((_, reject) => (fail = reject)));
  const finished = calls.finished();
  calls.track(new Promise(() => {}));
  expect(calls.size).toBe(2);

  fail(new Error("refused"));
  await finished;
  expect(calls.size).toBe(1);
  await expect(failing).rejects.toThrow("refused");
});
