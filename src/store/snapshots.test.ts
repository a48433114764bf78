import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { tempDir } from "../../test/support/nodes.js";
import { systemClock } from "../environment.js";
import { LIMITS } from "../limits.js";
import { closePinned, openPinned } from "./snapshots.js";
import { Store } from "./store.js";

test("a reader that has held back a large WAL leaves none of it for the next writer to checkpoint", async () => {
  const store = new Store(join(tempDir(), "fleetmem.db"), systemClock);
  onTestFinished(() => store.close());
  const reader = openPinned(store.file);
  store.write(() => store.sql("INSERT INTO bodies VALUES (1, zeroblob(?))").run(LIMITS.walBacklogBytes));
  expect(statSync(store.file).size).toBeLessThan(LIMITS.walBacklogBytes);
  await closePinned(store.file, reader);
  expect(reader.open).toBe(false);
  expect(statSync(store.file).size).toBeGreaterThan(LIMITS.walBacklogBytes);
});
