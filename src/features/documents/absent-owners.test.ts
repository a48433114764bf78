import { expect, test } from "vitest";
import { as, joined, listen, movableClock, testNode } from "../../../test/support/nodes.js";
import { systemClock } from "../../environment.js";
import { DAY_MS } from "../../limits.js";

async function fleet() {
  const clock = movableClock(systemClock);
  const hub = testNode({ clock });
  await listen(hub);
  const [laptop, desktop] = [await joined(hub, "laptop", {}, { clock }), await joined(hub, "desktop", {}, { clock })];
  await as(laptop, { agent: "planner" }).stateWrite({ path: "plan.md", text: "Ship on Friday." });
  clock.move(3 * DAY_MS);
  return { clock, hub, laptop, desktop };
}

const read = (node) => as(node).stateRead({ paths: ["plan.md"] });

test("a fresh read says that a document's owner has long been out of touch, until it is back", async () => {
  const { hub, laptop, desktop } = await fleet();
  for (const node of [desktop, hub]) {
    expect(await read(node)).toMatchObject({
      guard: { verdict: "PEER_AVAILABLE" },
      absentOwners: [{ agent: "planner", node: "laptop" }],
      notice: expect.stringMatching(/planner .* laptop, was last in touch 3/),
    });
  }
  expect((await as(desktop).brief()).text).toContain("last in touch");
  expect(await read(laptop)).not.toHaveProperty("absentOwners");
  expect(await read(desktop)).not.toHaveProperty("notice");
});

test("an owner that has moved to another machine is not missed on the old one", async () => {
  const { clock, hub, desktop } = await fleet();
  const server = await joined(hub, "server", {}, { clock });
  await as(server, { agent: "planner" }).remember({ text: "Now on the server." });
  clock.move(DAY_MS);
  await as(server).sync();
  expect(await read(desktop)).not.toHaveProperty("absentOwners");
});
