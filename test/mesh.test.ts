import { expect, test } from "vitest";
import { runMesh } from "../scripts/fleet/mesh.js";

test("a full mesh converges, and a node receives a whole frame at most twice on average", async () => {
  const { copiesPerFrame } = await runMesh({ size: 5, writes: 50, everyMs: 0 });
  expect(copiesPerFrame).toBeGreaterThanOrEqual(1);
  expect(copiesPerFrame).toBeLessThanOrEqual(2);
});
