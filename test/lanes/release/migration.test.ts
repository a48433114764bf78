// A process of an earlier release outlives the upgrade of its package, and a new command migrates its home.
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import type { Json } from "../../../scripts/fleet/processes.js";
import { eventually } from "../../../scripts/fleet/stage.js";
import { LIMITS } from "../../../src/limits.js";
import { type TestHome, tempDir } from "../../support/processes.js";
import { CURRENT, RELEASES } from "./builds.js";
import { expectWhole, homeOf, openWith, upgraded } from "./homes.js";
import { LEAD } from "./stored.js";

const REFUSED = { isError: true, text: expect.stringMatching(/restart/i) };

/** The process that the database names as the worker. */
function workerOf({ dir }: TestHome): number | undefined {
  const db = new Sqlite(join(dir, "fleetmem.db"), { readonly: true });
  try {
    return (
      db.prepare<[], number>("SELECT value ->> 'pid' FROM settings WHERE key = 'lease'").pluck().get() ?? undefined
    );
  } finally {
    db.close();
  }
}

describe.each(RELEASES)("a process of $name whose home is migrated", (release) => {
  test("an MCP server has lost no write that it acknowledged, refuses the next, and is the worker no more", async () => {
    const home = homeOf(release);
    const old = await home.mcp();
    const { id } = await old.data("remember", { text: "Number n0.", subject: "counting" });
    const { version: base } = await old.data("state_write", { action: "write", path: "now.md", text: "Task 118" });
    await expect.poll(() => workerOf(home)).toBe(old.pid);

    // It writes all through the migration.
    const acknowledged = [id];
    let isMigrated = false;
    const migration = upgraded(home)
      .json("status")
      .finally(() => (isMigrated = true));
    for (;;) {
      const wasMigrated = isMigrated;
      const result = await old.call("remember", { text: `Number n${acknowledged.length}.`, subject: "counting" });
      if (result.isError || wasMigrated) {
        expect(result).toMatchObject(REFUSED);
        break;
      }
      acknowledged.push(result.data.id);
    }
    await migration;

    const writes = [
      ["revise", { id, text: "Revised." }],
      ["forget", { id }],
      ["state_write", { action: "write", path: "now.md", text: "Task 119", base }],
      ["state_write", { action: "append", path: "now.md", text: "More." }],
      ["decide", { decision: "Go on", rationale: "Why not" }],
      ["write_back", { memories: [{ text: "Done.", subject: "tasks" }] }],
    ] as const;
    for (const [tool, args] of writes) expect(await old.call(tool, args), tool).toMatchObject(REFUSED);

    // Nothing shows that it has tried to renew the lease, so this watches for as long as two tries take.
    expect(await eventually(2 * LIMITS.leaseRenewMs, async () => workerOf(home) !== undefined)).toBe(false);
    const next = await upgraded(home).mcp();
    await expect.poll(() => workerOf(home)).toBe(next.pid);

    const reader = (await openWith(CURRENT, { home: home.dir })).as(LEAD);
    expect((await reader.list()).total).toBe(acknowledged.length);
    for (const [n, written] of acknowledged.entries()) {
      expect((await reader.recall({ query: `n${n}`, limit: 1 })).results).toMatchObject([{ id: written }]);
    }
    expect(await reader.verify()).toMatchObject({ ok: true });
    expect(await home.error("list")).toMatchObject({ code: "storage_failed", reason: "newer" });
  });

  test("a hub confirms no frame, and gets it once it is restarted", async () => {
    const hub = homeOf(release);
    const { listen, stop } = await hub.serve();
    const edge = await openWith(release, { home: tempDir() });
    await edge.join({ token: (await hub.json("invite")).token, name: "edge" });
    const write = (path: string) => edge.as({ ...LEAD, local: false }).stateWrite({ path, text: "A text" });
    await write("before.md");
    await edge.sync();

    await upgraded(hub).json("status");
    expect(await write("after.md")).toMatchObject({ copies: 1 });
    await expect(edge.sync()).rejects.toThrow();
    expect(await edge.status()).toMatchObject({ pending: 1 });

    await stop();
    await upgraded(hub).serve("--listen", listen);
    expect(await edge.sync()).toMatchObject({ pushed: 1 });
    const { documents } = await upgraded(hub).json("state", "list");
    expect(documents.map(({ path }: Json) => path)).toEqual(["after.md", "before.md"]);
    expectWhole(await upgraded(hub).json("status"));
  });
});
