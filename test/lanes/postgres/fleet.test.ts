import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openBackend } from "../../../src/backend.js";
import { systemClock } from "../../../src/environment.js";
import { LIMITS } from "../../../src/limits.js";
import { as, digests, failure, joined, movableClock, tempDir, testNode } from "../../support/nodes.js";
import { listenInTurn, replicas, testRelay, usePostgres } from "./relays.js";

const postgres = usePostgres();

test("a relay ignores a narrow admin's revocation of a wider node, and previews its own", async () => {
  const { a, b } = await replicas(postgres);
  await listenInTurn([a, b]);
  const full = await joined(a, "full");
  const narrow = await joined(a, "narrow", { admin: true, workspaces: ["ops"] });
  narrow.parts.membership.enter({ node: full.parts.key.fingerprint, keep: [] });
  await as(narrow).sync();
  expect(await as(b).revoke({ node: "full", dryRun: true })).toMatchObject({ cutOff: ["full"] });
  await as(full).sync();
});

test("replicas share an invite's uses, count each edge's lag, and drop silent ephemeral nodes", async () => {
  const clock = movableClock(systemClock);
  const { a, b } = await replicas(postgres, { clock });
  await listenInTurn([a, b]);
  const laptop = await joined(a, "laptop");
  const { token } = await as(a).invite({ uses: 3, ephemeral: true });
  const tries = await Promise.allSettled([1, 2, 3, 4, 5].map((n) => as(testNode()).join({ token, name: `ci${n}` })));
  expect(tries.filter(({ status }) => status === "fulfilled")).toHaveLength(3);

  for (const text of ["one", "two"]) await as(laptop).remember({ text });
  await Promise.all([a, b].map(({ parts }) => parts.activity.save()));
  await a.parts.database.query("UPDATE progress SET position = 0");
  expect((await as(b).status()).edges.map(({ behind }) => behind)).toEqual([2, 2, 2, 0]);
  clock.move(LIMITS.ephemeralSilenceMs + 1000);
  expect((await as(b).status()).edges).toMatchObject([{ name: "laptop" }]);
});

test("a relay's home without --store is refused, and gets no database", async () => {
  const { home } = await replicas(postgres);
  expect(await failure(openBackend({ home }))).toMatchObject({ hint: expect.stringContaining("--store") });
  expect(existsSync(join(home, "fleetmem.db"))).toBe(false);
});

test("a relay whose key is lost is refounded in its database, with frames that no edge has", async () => {
  const { refoundRelay } = await import("../../../src/relay/refounding.js");
  const { a, b, store, home: old } = await replicas(postgres);
  await listenInTurn([a, b]);
  const [laptop, gone] = [await joined(a, "laptop"), await joined(a, "gone")];
  await as(laptop).remember({ text: "from the laptop" });
  await as(gone).remember({ text: "only in the database" });
  expect(await failure(refoundRelay({ home: old, store }))).toMatchObject({ code: "invalid_input" });
  await Promise.all([a.close(), b.close()]);

  const home = tempDir();
  expect(await refoundRelay({ home, store })).toMatchObject({ members: ["laptop", "gone"] });
  const next = await testRelay({ store, home });
  await listenInTurn([next]);
  const { token } = await as(next).invite({ rejoin: true });
  expect(await as(laptop).join({ token, newFleet: true })).toMatchObject({ local: [], warnings: [] });
  expect((await as(laptop).list()).total).toBe(2);
  expect(await digests(laptop)).toEqual(await digests(next));
  expect(await as(next).verify()).toMatchObject({ problems: [] });
});
