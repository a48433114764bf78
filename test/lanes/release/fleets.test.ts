// Old and new nodes share a fleet.
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import type { Json } from "../../../scripts/fleet/processes.js";
import { wordsIn } from "../../support/disk.js";
import { serveMesh, tempDir } from "../../support/processes.js";
import { usePostgres } from "../postgres/relays.js";
import { CURRENT, RELEASES } from "./builds.js";
import { expectWhole, homeOf, openWith, upgraded } from "./homes.js";
import { LEAD, PURGED_TEXT, recordsOf, writeEveryKind } from "./stored.js";

const postgres = usePostgres();

describe.each(RELEASES)("beside $name", (release) => {
  const hubs = [release, CURRENT].flatMap((build) => ["SQLite", "PostgreSQL"].map((store) => ({ build, store })));

  test.each(hubs)("edges of both converge through a $store hub of $build.name", async ({ build, store }) => {
    const hub = homeOf(build, { FLEETMEM_STORE: store === "SQLite" ? undefined : await postgres.createDatabase() });
    await hub.serve();
    const homes = [tempDir(), tempDir()];
    const [older, newer] = [await openWith(release, { home: homes[0] }), await openWith(CURRENT, { home: homes[1] })];
    for (const [name, edge] of Object.entries({ older, newer }))
      await edge.join({ token: (await hub.json("invite")).token, name });
    const sync = async () => {
      for (const edge of [older, newer, older]) await edge.sync();
    };
    await writeEveryKind(older, newer, sync, "begun-by-older");
    await writeEveryKind(newer, older, sync, "begun-by-newer");

    for (const workspace of ["begun-by-older", "begun-by-newer"]) {
      const records = await recordsOf(older, workspace);
      expect(await recordsOf(newer, workspace)).toMatchObject(records);
      expect(await hub.digest(workspace)).toBe(records.workspace.digest);
    }
    expect(await hub.json("verify")).toMatchObject({ ok: true });
    expectWhole(await hub.json("status"));
    for (const edge of [older, newer]) {
      expect(await edge.verify()).toMatchObject({ ok: true });
      expectWhole(await edge.status());
      const fresh = await edge.as({ workspace: "begun-by-older" }).list({ fresh: true });
      expect(fresh.guard.verdict).toBe("PEER_AVAILABLE");
    }

    expect((await newer.status()).links).toMatchObject([{ release: (await hub.run(["--version"])).stdout.trim() }]);
    if (build === CURRENT) {
      const lagging = async () => (await hub.json("status")).edges.filter(({ lacks }: Json) => lacks.length > 0);
      await expect.poll(lagging).toMatchObject([{ name: "older" }]);
    }

    // Each release reads the other's roster.
    await hub.json("revoke", build === release ? "older" : "newer");
    const [revoked, kept] = build === release ? [older, newer] : [newer, older];
    await expect(revoked.sync()).rejects.toMatchObject({ code: "forbidden" });
    await kept.sync();
    expect((await kept.members()).results.filter(({ admitted }: Json) => !admitted)).toHaveLength(1);
    await Promise.all([older.close(), newer.close()]);
    for (const home of homes) expect(wordsIn(home, [PURGED_TEXT])).toEqual([]);
  });

  test("a recovered hub waits for an older edge, and answers no fresh read of one until all are back", async () => {
    const [lost, hub, key] = [homeOf(release), homeOf(CURRENT), join(tempDir(), "hub.key")];
    const served = await lost.serve();
    const [writer, reader] = [homeOf(release), homeOf(release)];
    await writer.join(lost, "writer");
    await reader.join(lost, "reader");
    await lost.json("key", "export", key);
    await writer.json("state", "write", "plan.md", "Ship on Friday.");
    await writer.json("sync");
    await served.stop("SIGKILL");

    await hub.serve("--recover", key, "--listen", served.listen);
    await reader.json("sync");
    expect((await reader.json("state", "list", "--fresh")).guard.verdict).toBe("USE_STALE_FALLBACK");
    expect((await hub.json("status")).awaited).toMatchObject([{ name: "writer" }]);
    await writer.json("sync");
    expect(await reader.json("state", "read", "plan.md")).toMatchObject({ guard: { verdict: "PEER_AVAILABLE" } });
  });

  test("a quorum of three confirms writes and serves fresh reads while its members are upgraded in turn", async () => {
    const members = [release, release, release].map((build) => ({ build, home: homeOf(build) }));
    // They are killed: release 1 never ends on SIGTERM if a peer is just then in its TLS handshake.
    const homes = members.map(({ home }) => home);
    const served = await serveMesh(homes, 2, "SIGKILL");
    const written: string[] = [];
    const eachReadsWhatEachWrote = async (up: typeof members) => {
      const nodes = await Promise.all(up.map(({ build, home }) => openWith(build, { home: home.dir })));
      const agents = nodes.map((node) => node.as({ ...LEAD, local: false }));
      for (const agent of agents) {
        // A member that has just started may need longer than one call waits. A repeat waits for the same write.
        const write = { text: `Write ${written.length}.`, subject: "mesh" };
        await expect.poll(async () => (await agent.remember(write)).copies).toBeGreaterThanOrEqual(2);
        written.unshift(write.text);
        for (const reader of agents) {
          const read = await vi.waitFor(async () => {
            const page = await reader.list({ fresh: true, limit: 100 });
            expect(page.guard.verdict).toBe("PEER_AVAILABLE");
            return page;
          }, 30_000);
          expect(read.results.map(({ text }: Json) => text).sort()).toEqual(written.toSorted());
        }
      }
      await Promise.all(nodes.map((node) => node.close()));
    };

    for (const [n, member] of members.entries()) {
      await served[n].stop("SIGKILL");
      await eachReadsWhatEachWrote(members.filter((other) => other !== member));
      Object.assign(member, { build: CURRENT, home: upgraded(member.home) });
      await member.home.serve("--listen", served[n].listen);
      await eachReadsWhatEachWrote(members);
    }
    await expect
      .poll(async () => new Set(await Promise.all(members.map(({ home }) => home.digest("ops")))).size)
      .toBe(1);
    for (const { home } of members) {
      expect(await home.json("verify")).toMatchObject({ ok: true });
      expectWhole(await home.json("status"));
    }
  });
});
