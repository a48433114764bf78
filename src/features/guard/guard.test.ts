import { readFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { as, failure, joined, listen, movableClock, testNode } from "../../../test/support/nodes.js";
import { systemClock } from "../../environment.js";
import { LIMITS } from "../../limits.js";
import { checkStoredReceipts } from "./obligations.js";
import { faultsOfReceipts } from "./receipts.js";

/** A hub and an edge that hold one memory. The hub has just gone down. */
async function outage() {
  const clock = movableClock(systemClock);
  const hub = testNode();
  const { url, stop } = await listen(hub);
  const { id, version } = await as(hub).remember({ text: "The deploy window is Tuesday." });
  const edge = await joined(hub, "edge", {}, { clock });
  await stop();
  const end = async () => {
    const listener = await listen(hub, new URL(url).host);
    await as(edge).sync();
    return listener;
  };
  const obligations = async () => (await as(edge, { local: true }).obligations()).results;
  return { hub, edge, clock, url, id, version, end, obligations, pm: as(hub, { agent: "pm" }) };
}

const READ = { query: "deploy window", fresh: true, purpose: "schedule the release" };

describe("contract 9: a read says how stale it may be, and a fresh read never falls back silently", () => {
  test("waiting forever: a hub that hangs costs one deadline, and waiting ends in a deferral", async () => {
    const { edge, clock, url } = await outage();
    const sockets: Socket[] = [];
    const mute = createServer((socket) => sockets.push(socket.on("error", () => {})));
    await new Promise<void>((resolve) => mute.listen(Number(new URL(url).port), "127.0.0.1", resolve));
    const hangUp = () => {
      mute.close();
      for (const socket of sockets) socket.destroy();
    };
    onTestFinished(hangUp);
    await as(edge).policySet({ policy: "wait", maxWait: "10m" });

    const waiting = await failure(as(edge).recall(READ));
    expect(waiting).toMatchObject({ code: "wait_for_peer", retryAfterSec: 5, guard: { verdict: "WAIT_FOR_PEER" } });
    expect(waiting.guard.cause.message).toContain("in time");
    expect(JSON.stringify(waiting)).not.toContain("Tuesday");

    hangUp();
    clock.move(10 * 60_000);
    const deferred = await failure(as(edge).recall(READ));
    expect(deferred).toMatchObject({ code: "decision_deferred", guard: { verdict: "DEFER_DECISION" } });
    expect(faultsOfReceipts(deferred.guard.receipts, edge.parts.key.fingerprint)).toEqual([]);
  });

  test("silent stale recall: a stale answer carries its age and four receipts, and a staler one is refused", async () => {
    const { edge, hub, clock, id, version } = await outage();
    clock.move(3_600_000);
    const { results, guard, freshness } = await as(edge).recall(READ);
    expect(results).toHaveLength(1);
    expect(freshness.stalenessSec).toBeGreaterThanOrEqual(3600);
    expect(guard?.directive).toMatch(/^PROCEED_WITH_FALLBACK: .* 6\dm old/);
    expect(guard?.receipts).toMatchObject({
      checkpoint: { fingerprint: hub.parts.key.fingerprint, cursors: [{ workspace: "ops", position: 1 }] },
      policy: { policy: "FALLBACK", toleranceSec: 86_400 },
      staleness: { verdict: "USE_STALE_FALLBACK", stalenessSec: guard?.stalenessSec },
      obligation: { purpose: READ.purpose, seen: [{ id, version }] },
    });
    expect(faultsOfReceipts(JSON.parse(JSON.stringify(guard?.receipts)), edge.parts.key.fingerprint)).toEqual([]);

    clock.move(86_400_000);
    expect(await failure(as(edge).recall(READ))).toMatchObject({ code: "decision_deferred" });
    clock.move(-3 * 86_400_000);
    expect(await failure(as(edge).recall(READ))).toMatchObject({ guard: { stalenessSec: null } });
  });

  test("an unreconciled decision: what changed under a stale read leads the preflight until it is reconciled", async () => {
    const { edge, pm, id, version, end, obligations } = await outage();
    const revised = await pm.revise({ id, text: "The deploy window is closed." });
    await as(edge).recall(READ);
    expect(await obligations()).toMatchObject([{ state: "pending", changes: [] }]);
    expect((await as(edge).preflight()).text).not.toContain("Open Loops");

    await end();
    const [obligation] = await obligations();
    expect(obligation).toMatchObject({
      state: "diverged",
      purpose: READ.purpose,
      changes: [{ change: "changed", id, before: version, after: revised.version }],
    });
    expect((await as(edge).preflight()).text).toMatch(/queue\.\n\n### Open Loops\n- .*schedule the release/);
    expect((await as(edge, { agent: "other" }).preflight()).openLoops).toEqual([]);

    const reconciliation = { id: String(obligation?.id.slice(0, 8)), note: "Release put off." };
    expect(await failure(as(edge, { agent: "other" }).reconcile(reconciliation))).toMatchObject({ code: "not_owner" });
    expect(await as(edge).reconcile(reconciliation)).toMatchObject({ state: "closed", note: "Release put off." });
    expect(await as(edge).reconcile({ ...reconciliation, note: "Again." })).toMatchObject({ note: "Release put off." });
    expect((await as(edge).preflight()).openLoops).toEqual([]);
  });
});

describe("policies", () => {
  test("an agent's own wins over the node's, none defers, and joining again keeps a chosen one", async () => {
    const { hub, edge, end } = await outage();
    await as(edge).policySet({ policy: "defer", for: "Builder" });
    expect((await failure(as(edge).list({ fresh: true }))).guard.receipts.policy.heldBy).toBe("builder");
    expect((await as(edge, { agent: "other" }).list({ fresh: true })).guard?.verdict).toBe("USE_STALE_FALLBACK");
    await as(edge).policyClear({ for: "builder" });
    expect((await as(edge).policyShow()).effective).toEqual({ policy: "FALLBACK", toleranceSec: 86_400, agent: null });
    await as(edge).policyClear();
    expect((await failure(as(edge).list({ fresh: true }))).message).toContain("no policy");

    await as(edge).policySet({ policy: "wait", maxWait: "90s" });
    await end();
    const again = await as(edge).join({ token: (await as(hub).invite()).token, name: "edge" });
    expect(again.policy).toEqual({ policy: "WAIT", maxWaitSec: 90, agent: null });
    expect((await as(edge).list({ fresh: true })).guard).toMatchObject({ verdict: "PEER_AVAILABLE", stalenessSec: 0 });
  });

  test("a policy without its bound, or with another's, changes nothing", async () => {
    const node = as(testNode());
    expect((await failure(node.policySet({ policy: "wait" }))).hint).toContain("--max-wait");
    expect((await failure(node.policySet({ policy: "defer", tolerance: "1h" }))).code).toBe("invalid_input");
    expect(await node.policyShow()).toEqual({ effective: null, results: [] });
    expect((await node.list({ fresh: true })).guard?.verdict).toBe("PEER_AVAILABLE");
  });
});

test("a peer that fails its identity is named as the cause, in a fallback and in a deferral", async () => {
  const { edge, url } = await outage();
  await listen(testNode(), new URL(url).host);
  const { guard } = await as(edge).recall(READ);
  expect(guard?.cause?.code).toBe("peer_identity_mismatch");
  expect(guard?.directive).toContain("peer_identity_mismatch");
  await as(edge).policySet({ policy: "defer" });
  const error = await failure(as(edge).recall(READ));
  expect(error.message).toContain("peer_identity_mismatch");
  expect(error.hint).toContain("link move");
});

describe("obligations", () => {
  test("one closes itself when only unrelated records and the reader's own writes are new", async () => {
    const { edge, pm, id, end, obligations } = await outage();
    await as(edge).recall(READ);
    await pm.remember({ text: "Lunch at noon.", subject: "office", session: "other" });
    await as(edge).revise({ id, text: "The deploy window is Tuesday, as planned." });
    await end();
    expect(await obligations()).toMatchObject([{ state: "closed", changes: [], note: null }]);
  });

  test("a new result, a forgotten one and a record that was not found are all differences", async () => {
    const { edge, pm, id, end, obligations } = await outage();
    const added = await pm.remember({ text: "No deploy window this week." });
    await pm.forget({ id });
    await as(edge).recall(READ);
    const missing = await failure(as(edge).get({ id: added.id, fresh: true }));
    expect(missing).toMatchObject({ code: "not_found", guard: { verdict: "USE_STALE_FALLBACK" } });
    await end();
    expect(await obligations()).toMatchObject([
      { purpose: "get", changes: [{ change: "added", id: added.id }] },
      {
        changes: [
          { change: "removed", id, after: null, name: null },
          { change: "added", id: added.id },
        ],
      },
    ]);
  });

  test("a concurrent edit is a difference even when the version shown stays", async () => {
    const { edge, pm, clock, id, end, obligations } = await outage();
    await pm.revise({ id, text: "The deploy window is Monday." });
    clock.move(1000);
    const { version } = await as(edge).revise({ id, text: "The deploy window is Friday." });
    await as(edge).recall(READ);
    await end();
    expect(await obligations()).toMatchObject([{ state: "diverged", changes: [{ before: version, after: version }] }]);
    expect((await as(edge).preflight()).openLoops.map((loop) => loop.kind)).toEqual(["obligation", "conflict"]);
  });

  test("a read of state diverges on an append, a delete and a superseded decision", async () => {
    const { hub, edge, pm, end, obligations } = await outage();
    const { stop } = await end();
    for (const path of ["now.md", "old.md", "same.md"]) await pm.stateWrite({ path, text: "One." });
    const decision = await pm.decide({ decision: "Use blue deploys", rationale: "They roll back." });
    await as(edge).sync();
    await stop();
    const { version } = await pm.stateAppend({ path: "now.md", text: "Two." });
    await as(hub, { agent: "pm" }).stateDelete({ path: "old.md" });
    await pm.decide({ decision: "Ship in place", rationale: "Cheaper.", supersedes: [decision.id] });

    await as(edge).stateRead({ paths: ["now.md", "old.md", "same.md"] });
    await as(edge).decisions({ query: "DEC-001", fresh: true });
    await end();
    expect(await obligations()).toMatchObject([
      { changes: [{ change: "changed", kind: "decision", name: "DEC-001" }] },
      {
        changes: [
          { change: "changed", name: "now.md", after: version },
          { change: "removed", kind: "document" },
        ],
      },
    ]);
  });

  test("another process's catch-up runs the read again before that process closes", async () => {
    const { hub, edge, url, pm, id } = await outage();
    await as(edge).recall(READ);
    await pm.forget({ id });
    await listen(hub, new URL(url).host);
    const other = testNode({ home: edge.parts.home.dir });
    await as(other).sync();
    await other.close();
    expect(edge.parts.store.sql("SELECT state FROM obligations").all()).toEqual([{ state: "diverged" }]);
  });

  test("a clock that was set back after the read does not leave it pending", async () => {
    const { edge, clock, end, obligations } = await outage();
    clock.move(3_600_000);
    await as(edge).recall(READ);
    clock.move(-3_600_000);
    expect(await obligations()).toMatchObject([{ state: "pending" }]);
    await end();
    expect(await obligations()).toMatchObject([{ state: "closed" }]);
  });

  test("no text of a record is kept, and the query goes when the obligation closes", async () => {
    const { edge, end, obligations } = await outage();
    await as(edge).recall({ query: "deploy zanzibar", fresh: true });
    expect(JSON.stringify(edge.parts.store.sql("SELECT * FROM obligations").all())).not.toMatch(/Tuesday|staging/);
    await end();
    await obligations();
    await edge.close();
    expect(readFileSync(edge.parts.home.databaseFile).includes("zanzibar")).toBe(false);
  });

  test("repeats share one, reads past the limit share another, and closed ones are pruned", async () => {
    const limits = LIMITS as { openObligations: number; closedObligationsKept: number };
    vi.spyOn(limits, "openObligations", "get").mockReturnValue(3);
    vi.spyOn(limits, "closedObligationsKept", "get").mockReturnValue(2);
    onTestFinished(() => void vi.restoreAllMocks());
    const { edge, pm, end, obligations } = await outage();
    for (let count = 0; count < 5; count++) await as(edge).recall(READ);
    for (let count = 0; count < 8; count++) await as(edge).recall({ query: `deploy ${count}`, fresh: true });
    expect((await obligations()).map(({ reads }) => reads)).toEqual([6, 1, 1, 5]);

    const { id } = await pm.remember({ text: "Lunch at noon.", subject: "office", session: "other" });
    await end();
    expect(await obligations()).toMatchObject([
      { state: "diverged", reads: 6, changes: [{ change: "added", id, kind: "memory", name: "office" }] },
      { state: "closed" },
      { state: "closed" },
    ]);
  });

  test("a hub that answers while its own quorum is down settles nothing", async () => {
    const { hub, edge, id, end, obligations } = await outage();
    await end();
    const member = await joined(hub, "member");
    const listener = await listen(member);
    await as(hub).configSet({ key: "quorum.peers", value: [listener.url] });
    await as(hub).sync();
    await listener.stop();
    await as(member, { agent: "pm", local: true }).forget({ id });

    expect((await as(edge).recall(READ)).guard?.verdict).toBe("USE_STALE_FALLBACK");
    await as(edge).sync();
    expect(await obligations()).toMatchObject([{ state: "pending" }]);
    await listen(member, new URL(listener.url).host);
    await as(edge).sync();
    expect(await obligations()).toMatchObject([{ state: "diverged", changes: [{ change: "removed", id }] }]);
  });

  test("a stored receipt that was altered, swapped or removed fails the check", async () => {
    const { edge } = await outage();
    await as(edge).recall(READ);
    await as(edge).list({ fresh: true });
    const { store } = edge.parts;
    expect(checkStoredReceipts(edge.parts)).toEqual([]);
    const original = store.sql<{ receipts: string }>("SELECT receipts FROM obligations WHERE seq = 1").get()?.receipts;
    for (const [altered, problem] of [
      ["json_set(@original, '$.staleness.stalenessSec', 0)", "staleness receipt fails its signature"],
      ["json_set(@original, '$.obligation.seen', json('[]'))", "obligation receipt fails its signature"],
      ["json_remove(@original, '$.policy')", "policy receipt is missing"],
      ["(SELECT receipts FROM obligations WHERE seq = 2 AND @original NOTNULL)", "another obligation"],
      ["substr(@original, 2)", "unreadable"],
    ]) {
      store.sql(`UPDATE obligations SET receipts = ${altered} WHERE seq = 1`).run({ original });
      expect(checkStoredReceipts(edge.parts)).toMatchObject([{ message: expect.stringContaining(String(problem)) }]);
    }
  });
});
