import { expect, test } from "vitest";
import { DAY_MS } from "../../../limits.js";
import { healthOf, stallsOf } from "./health.js";

const NOW = Date.parse("2026-03-14T09:30:00Z");
const calm = {
  links: [],
  edges: [],
  vaults: [],
  awaited: [],
  retentionSec: 30 * 86_400,
  unavailable: 0,
  unread: 0,
  purges: { pending: 0 },
  embeddings: {},
};
const hub = (behind: number, awayMs: number) => {
  const lastSeenAt = new Date(NOW - awayMs).toISOString();
  return {
    ...calm,
    edges: [{ name: "laptop", fingerprint: "ab", behind, lastSeenAt, needsReseed: awayMs > 30 * DAY_MS }],
  };
};

test.each([
  [0, 20_000, "Caught up", "Caught up"],
  [0, DAY_MS, "Quiet", "Caught up"],
  [3, 20_000, "Catching up", "Catching up"],
  [3, 60_000, "Behind", "Not caught up"],
  [0, 23 * DAY_MS, "Near retention", "Not caught up"],
  [0, 31 * DAY_MS, "Past retention", "Not caught up"],
])("an edge that lacks %i frames after %i ms is: %s", (behind, awayMs, state, brief) => {
  const health = healthOf(hub(behind, awayMs), new Map(), NOW);
  expect(health).toMatchObject({ brief, peers: [{ state }] });
  expect(health.problems).toMatchObject(
    brief === "Not caught up" ? [{ steps: [{ command: "fleetmem sync", on: "laptop" }] }] : [],
  );
});

test("an edge that lacks frames is behind once it stops calling, and not while it calls", () => {
  const before = stallsOf(hub(3, 1000), new Map(), NOW);
  const later = (status) => healthOf(status, stallsOf(status, before, NOW + 4000), NOW + 4000).peers[0].state;
  expect([later(hub(9, 1000)), later(hub(9, -3900))]).toEqual(["Behind", "Catching up"]);
});

test("a mesh peer counts once, and upkeep does not change the verdict", () => {
  const links = [{ name: "laptop", fingerprint: "ab", address: "a:1", state: "synced", lastSyncAt: null }];
  const health = healthOf({ ...hub(0, 0), links, purges: { pending: 1 } }, new Map(), NOW);
  expect(health).toMatchObject({
    brief: "Caught up",
    peers: [{}],
    problems: [{ steps: [{ command: "fleetmem gc" }] }],
  });
});

test("no command is offered for an upgrade, which depends on how fleetmem was installed", () => {
  expect(healthOf({ ...calm, unread: 2 }, new Map(), NOW).problems).toMatchObject([{ steps: [] }]);
});
