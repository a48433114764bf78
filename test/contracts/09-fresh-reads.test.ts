import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { testHome } from "../support/processes.js";

// The same incidents, with a clock that can be moved, are in src/features/guard/guard.test.ts.

async function outage() {
  const [hub, edge] = [testHome({ FLEETMEM_AGENT: "pm" }), testHome()];
  const served = await hub.serve("--listen", "127.0.0.1:0");
  const { version } = await hub.json("state", "write", "active/now.md", "Release on Tuesday.");
  const joined = await edge.run(["join", (await hub.json("invite")).token, "--name", "edge"]);
  expect(joined.stdout).toContain("fallback, tolerance 24h");
  await served.stop("SIGKILL");
  return { hub, edge, version, end: () => hub.serve("--listen", new URL(served.listen).host) };
}

test("contract 9: an agent does not wait forever for a hub that is gone", async () => {
  const { edge } = await outage();
  await edge.json("policy", "set", "wait", "--max-wait", "1h");
  const waiting = await edge.error("state", "read", "active/now.md");
  expect(waiting).toMatchObject({ exit: 7, code: "wait_for_peer", retryAfterSec: 5 });
  await edge.json("policy", "set", "wait", "--max-wait", "1ms", "--for", "builder");
  const deferred = await edge.error("state", "read", "active/now.md");
  expect(deferred).toMatchObject({ exit: 7, code: "decision_deferred", guard: { verdict: "DEFER_DECISION" } });
  expect(JSON.stringify([waiting, deferred])).not.toContain("Tuesday");
});

test("contract 9: a stale recall is never silent, and a decision made on it does not stay unreconciled", async () => {
  const { hub, edge, version, end } = await outage();
  await hub.json("state", "write", "active/now.md", "Release is frozen.", "--base", version);
  const stale = await edge.run(["recall", "release", "--fresh", "--purpose", "ship 2.0"]);
  expect(stale.stdout).toContain("Tuesday");
  expect(stale.stderr).toMatch(/^PROCEED_WITH_FALLBACK: .* Obligation: [0-9a-f]{12}\.$/m);

  await end();
  await edge.json("sync");
  const db = new Sqlite(join(edge.dir, "fleetmem.db"), { readonly: true, fileMustExist: true });
  expect(db.prepare("SELECT state FROM obligations").all()).toEqual([{ state: "diverged" }]);
  db.close();

  const { stdout } = await edge.run(["preflight", "--dir", edge.dir]);
  const id = /### Open Loops\n- .*"ship 2.0".*active\/now.md changed.*obligations reconcile (\w+)/.exec(stdout)?.[1];
  await edge.json("obligations", "reconcile", String(id), "--note", "Held the release.");
  expect((await edge.json("obligations")).results).toMatchObject([{ state: "closed", note: "Held the release." }]);
});
