import { expect, test } from "vitest";
import { systemClock } from "../../src/environment.js";
import { as, joined, listen, testNode } from "../support/nodes.js";
import { testHome } from "../support/processes.js";

test("contract 2: a node reboots during a broadcast, and still converges", async () => {
  const [hub, edge] = [testHome(), testHome()];
  await hub.serve("--listen", "127.0.0.1:0");
  await edge.join(hub, "edge");
  const total = async () => (await edge.json("list", "--local")).total;
  const running = await edge.serve();
  await hub.json("remember", "before the reboot");
  await expect.poll(total).toBe(1);

  // The hub's hint goes to a process that is frozen, and dies with it.
  running.child.kill("SIGSTOP");
  await hub.json("remember", "announced to a frozen node");
  await running.stop("SIGKILL");
  await hub.json("remember", "announced to nobody");

  await edge.serve();
  await expect.poll(total).toBe(3);
  expect((await edge.json("status")).workspaces).toEqual((await hub.json("status")).workspaces);
});

test("contract 2: with every hint lost, the timer still pulls", async () => {
  // Long polls end after a hundredth of their time, and the hub never hears that its log has grown.
  const hurried = {
    ...systemClock,
    after: (ms, task, options) => systemClock.after(ms > 10_000 ? ms / 100 : ms, task, options),
  };
  const hub = testNode({ clock: hurried });
  hub.parts.log.watch = () => () => {};
  await listen(hub);
  const edge = await joined(hub, "edge", {}, { worker: true });

  for (const count of [1, 2, 3]) {
    await as(hub).remember({ text: `note ${count}` });
    await expect.poll(async () => (await as(edge, { local: true }).list()).total).toBe(count);
  }
});
