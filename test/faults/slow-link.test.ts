import { expect, test } from "vitest";
import { backgroundPid, distantFleet } from "../support/distant.js";

// Four round trips pass before a new connection has made one exchange, which is longer than a command waits.
const DISTANT = { roundTripMs: 400, bytesPerSec: 1_000_000 };

test("commands on a distant edge leave their sync to a background process, which ends by itself", async (context) => {
  const { hub, edgeAt } = await distantFleet(context);
  const edge = await edgeAt("laptop", DISTANT);
  await hub.json("remember", "From the hub.");
  expect(await edge.json("remember", "From the train.")).toMatchObject({ copies: 1 });

  await expect.poll(() => backgroundPid(edge)).toBeDefined();
  await edge.json("remember", "Written while it runs.");
  await expect.poll(async () => (await hub.json("list")).results).toHaveLength(3);
  await expect.poll(() => backgroundPid(edge)).toBeUndefined();
  expect(await edge.digest("ops")).toBe(await hub.digest("ops"));

  // Now that its round trip is known, the link is not called unreachable for being slow.
  await edge.json("config", "set", "sync.background", "false");
  await edge.json("remember", "One more.");
  expect((await edge.json("status")).links).toMatchObject([{ error: null }]);
});

test("with sync.background off, the write waits for a sync", async (context) => {
  const { hub, edgeAt } = await distantFleet(context);
  const edge = await edgeAt("laptop", DISTANT);
  await edge.json("config", "set", "sync.background", "false");
  await edge.json("remember", "From the train.");
  // A background process would have sent it by the time that another edge has made two connections.
  const other = await edgeAt("desktop", DISTANT);
  await other.json("sync");
  await other.json("sync");
  expect((await hub.json("list")).results).toEqual([]);
  expect(await edge.json("sync")).toMatchObject({ pushed: 1 });
});
