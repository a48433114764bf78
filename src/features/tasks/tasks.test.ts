import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { wordsIn } from "../../../test/support/disk.js";
import { as, failure, joined, listen, movableClock, testNode } from "../../../test/support/nodes.js";
import { systemEnvironment } from "../../environment.js";
import { MINUTE_MS } from "../../limits.js";
import { composeParcel } from "../../log/compose.js";
import { markLost } from "../maintenance/profile.js";

const OTHER = { agent: "reviewer", session: "run-2" };
const titles = ({ results }) => results.map(({ title }) => title);

async function hubAndEdges() {
  const clock = movableClock(systemEnvironment().clock);
  const hub = testNode({ clock });
  const port = await listen(hub);
  const [a, b] = [await joined(hub, "a", {}, { clock }), await joined(hub, "b", {}, { clock })];
  const { id } = await as(a).taskAdd({ title: "Migrate the orders table" });
  return { clock, hub, port, a, b, id };
}

test("claims go by priority, then age, and respect dependencies, tags and whom a task is for", async () => {
  const node = testNode();
  const me = as(node);
  const first = await me.taskAdd({ title: "first" });
  await me.taskAdd({ title: "second", tags: ["db"] });
  const waiting = await me.taskAdd({ title: "waiting", priority: 9, after: [first.id.slice(0, 8)] });
  await me.taskAdd({ title: "urgent", priority: 1 });
  const theirs = await me.taskAdd({ title: "theirs", priority: 5, for: "Reviewer" });
  expect(titles(await me.taskList({ ready: true }))).toEqual(["urgent", "first", "second"]);
  expect(await failure(me.taskClaim({ id: theirs.id }))).toMatchObject({ code: "forbidden" });
  expect((await failure(me.taskClaim({ id: waiting.id }))).message).toContain(first.id.slice(0, 12));

  const claim = async (input = {}) => (await me.taskClaim(input)).task?.title;
  expect([await claim({ tag: "db" }), await claim(), await claim()]).toEqual(["second", "urgent", "first"]);
  expect(await me.taskClaim({})).toMatchObject({ task: null, more: true });
  await me.taskDone({ id: first.id, result: "The aardvark index is rebuilt." });
  expect(await claim()).toBe("waiting");
  expect(titles(await as(node, OTHER).taskList({ mine: true }))).toEqual(["theirs"]);
  expect((await me.recall({ query: "aardvark" })).results).toMatchObject([{ id: first.id, kind: "task" }]);

  const page = await me.taskList({ limit: 2 });
  expect([...titles(page), ...titles(await me.taskList({ after: page.next }))]).toEqual(titles(await me.taskList({})));
  const steps = (await me.audit({ id: first.id })).entries.map(({ step }) => step.split(/[,:]/)[0]);
  expect(steps).toEqual(["done", "claimed", "added"]);
  expect((await me.status()).workspaces).toMatchObject([{ conflicts: 0 }]);
  node.parts.store.sql("DELETE FROM queues").run();
  expect(await me.verify({})).toMatchObject({ ok: false });
  await me.rebuild({});
  expect((await me.taskList({})).results).toHaveLength(5);
});

test("bad input is refused by name, and a failed dependency is told of however far back", async () => {
  const node = testNode();
  const me = as(node);
  const a = await me.taskAdd({ title: "a" });
  const b = await me.taskAdd({ title: "b", after: [a.id] });
  const c = await me.taskAdd({ title: "c", after: [b.id] });
  expect((await failure(me.taskAdd({ title: "d", after: ["beef00"] }))).message).toContain('dependency "beef00"');
  expect((await failure(me.taskClaim({ lease: "31m" }))).message).toContain('"lease" must be from 1s to 30m');
  expect(await failure(me.taskDone({ id: a.id }))).toMatchObject({ code: "lease_lost" });
  await me.taskClaim({ id: a.id });
  expect(await failure(as(node, { session: "other window" }).taskDone({ id: a.id }))).toMatchObject({
    code: "lease_lost",
    holder: { agent: "builder", session: "run-1" },
  });
  await me.taskFail({ id: a.id, reason: "Locked." });
  expect((await me.taskGet({ id: c.id })).blocked).toContain(`${a.id.slice(0, 12)}, which failed`);
  expect(await me.taskClaim({})).toMatchObject({ task: null, more: false });
  for (const call of [me.taskClaim({ id: a.id }), me.taskCancel({ id: a.id }), me.taskDone({ id: a.id })].map(failure))
    expect(await call).toMatchObject({ code: "task_closed" });

  const [x, y] = ["1".repeat(32), "2".repeat(32)];
  const record = (id, after) => ({ kind: "task", id, title: "t", at: "2026-01-01", after: [after] });
  const { skipped } = await me.import({ records: [record(x, y), record(y, x)] });
  expect(skipped).toMatchObject([{ line: 2, reason: expect.stringContaining("circular") }]);
});

test("a retried claim returns the same lease, and parallel claims of one session get a task each", async () => {
  const me = as(testNode());
  for (const title of "abcdef") await me.taskAdd({ title });
  const { task, fence } = await me.taskClaim({ key: "k" });
  expect(await me.taskClaim({ key: "k" })).toMatchObject({ task: { id: task.id }, fence });
  expect(await me.taskClaim({ id: task.id })).toMatchObject({ fence });
  const claims = await Promise.all([..."bcdef"].map(() => me.taskClaim({})));
  expect(claims.map((one) => one.task.title).sort()).toEqual([..."bcdef"]);
  await me.taskRelease({ id: task.id });
  await me.taskRelease({ id: task.id });
  expect((await me.taskClaim({})).fence).toBeGreaterThan(fence);
});

describe("through a hub", () => {
  test("a renewed lease holds, a lapsed one is offered again, and its holder then writes nothing", async () => {
    const { clock, a, b, id } = await hubAndEdges();
    const first = await as(a).taskClaim({});
    clock.move(4 * MINUTE_MS);
    await as(a).taskRenew({ id });
    clock.move(4 * MINUTE_MS);
    expect(await as(b, OTHER).taskGet({ id })).toMatchObject({ state: "claimed", holder: { node: "a" } });
    expect((await as(b, OTHER).taskClaim({})).task).toBeNull();
    const { cursor } = await as(b, OTHER).wait({ timeout: "1ms" });
    clock.move(2 * MINUTE_MS);
    expect((await as(b, OTHER).wait({ after: cursor })).events).toMatchObject([{ type: "task", id }]);
    expect((await as(b, OTHER).taskClaim({})).fence).toBeGreaterThan(first.fence);

    const writeBack = { memories: [{ text: "Stale result.", subject: "orders" }] };
    expect(await failure(as(a).taskDone({ id, writeBack }))).toMatchObject({ code: "lease_lost", holder: OTHER });
    expect((await as(a).list({ kind: "memory" })).total).toBe(0);
  });

  test("offline, a claim fails and a finish is saved; of two finishes the higher fence is the result", async () => {
    const { clock, hub, port, a, b, id } = await hubAndEdges();
    await as(a).taskClaim({});
    await port.stop();
    const later = await as(a).taskAdd({ title: "Added offline" });
    expect(await failure(as(a).taskClaim({ id: later.id }))).toMatchObject({ code: "peer_unreachable" });
    expect(await failure(as(a).taskDone({ id, result: "slow" }))).toMatchObject({ code: "quorum_not_met" });
    await listen(hub, port.url);
    clock.move(6 * MINUTE_MS);
    await as(b, OTHER).taskClaim({ id });
    expect(await failure(as(a).taskDone({ id, result: "slow" }))).toMatchObject({ code: "lease_lost", saved: true });
    await as(b, OTHER).taskRenew({ id });
    expect(await as(b, OTHER).taskDone({ id, result: "quick" })).toMatchObject({ created: true, copies: 2 });
    expect(await as(b, OTHER).taskDone({ id, result: "quick" })).toMatchObject({ created: false });
    expect(await as(a).taskGet({ id })).toMatchObject({ state: "done", result: "quick", late: [{ result: "slow" }] });
  });

  test("a write-back that is refused leaves the task held, and one that is stored comes with the end", async () => {
    const { a, b, id } = await hubAndEdges();
    await as(b, OTHER).stateWrite({ path: "now.md", text: "Theirs." });
    await as(a).taskClaim({ id });
    const refused = as(a).taskDone({ id, writeBack: { documents: [{ path: "now.md", text: "Mine." }] } });
    expect((await failure(refused)).message).toContain("documents[0]");
    await as(a).taskDone({ id, writeBack: { documents: [{ path: "orders.md", text: "Migrated." }] } });
    expect((await as(b).stateRead({ paths: ["orders.md"] })).documents[0].text).toBe("Migrated.");
  });

  test("a node passes a claim on, and a grant or a token limits it", async () => {
    const { hub, id } = await hubAndEdges();
    const middle = await joined(hub, "middle", { admin: true });
    await listen(middle);
    const far = await joined(middle, "far", { agents: ["builder"] });
    await as(middle).sync();
    expect(await failure(as(far, OTHER).taskClaim({ id }))).toMatchObject({ code: "forbidden" });
    const scope = { workspaces: null, readOnly: true };
    expect(await failure(as(far, { scope }).taskClaim({ id }))).toMatchObject({ code: "forbidden" });
    await as(far).taskClaim({ id });
    expect(await failure(as(hub).taskClaim({ id }))).toMatchObject({
      code: "already_claimed",
      holder: { node: "far" },
    });
    await as(far).taskDone({ id });
    expect((await as(hub).taskGet({ id })).state).toBe("done");

    // The voter checks for itself, whatever the claimant's own node allows.
    const holder = { node: far.parts.key.fingerprint, ...OTHER };
    const { outcome } = await (await far.parts.voting()).ask({
      ask: "release",
      workspace: "ops",
      task: id,
      holder,
      fence: 1,
    });
    expect(outcome).toBe("unreachable");
  });

  test("new voters take over a running lease at once, and one that lost data waits unless forced", async () => {
    const { hub, a, b, id } = await hubAndEdges();
    const { fence } = await as(b).taskClaim({ id });
    const { url } = await listen(a);
    expect((await failure(as(hub).votersSet({ nodes: ["a"] }))).message).toContain("a has no link that leads to it");
    await as(hub).linkAdd({ url });
    expect((await as(hub).votersSet({ nodes: ["a"] })).voters).toMatchObject([{ name: "a", counts: true }]);
    expect(await failure(as(a, OTHER).taskClaim({ id }))).toMatchObject({ code: "already_claimed" });
    expect(await as(b).taskRenew({ id })).toMatchObject({ fence });

    markLost(a.parts.store, a.parts.clock.now());
    expect((await failure(as(b).taskRenew({ id }))).message).toContain(
      "a is new or has lost data, and votes again in 30m",
    );
    await as(hub).votersSet({ nodes: ["a"], force: true });
    expect(await as(b).taskDone({ id })).toMatchObject({ created: true });
  });
});

test("tasks and messages come whole through an export, and a purge erases them", async () => {
  const [node, other] = [testNode(), testNode()];
  const me = as(node);
  const done = await me.taskAdd({ title: "aardvark", detail: "d", priority: -2, tags: ["x"] });
  await me.taskAdd({ title: "next", after: [done.id], for: "reviewer" });
  await as(node, OTHER).taskClaim({ id: done.id });
  await as(node, OTHER).taskDone({ id: done.id, result: "bassoon" });
  const asked = await me.send({ text: "cardamom", to: ["reviewer", "lead"], needsReply: true });
  await as(node, OTHER).send({ text: "Yes.", replyTo: asked.id });
  const { records } = await me.export({});
  expect(await as(other).import({ records })).toMatchObject({ imported: 4, skipped: [] });
  expect(await as(other).import({ records })).toMatchObject({ unchanged: 4 });
  expect((await as(other).export({})).records).toEqual(records);
  expect(titles(await as(other, OTHER).taskList({ ready: true }))).toEqual(["next"]);
  expect((await as(other, OTHER).inbox({})).total).toBe(0);

  for (const { id } of [done, asked]) await me.forget({ id, purge: true });
  expect(wordsIn(node.parts.home.dir, ["aardvark", "bassoon", "cardamom"])).toEqual([]);
  expect((await me.taskList({})).results).toMatchObject([{ blocked: expect.stringContaining("purged") }]);
  expect(await me.verify({})).toMatchObject({ ok: true });
});

test("the stored form of tasks, messages and voters is pinned", async () => {
  const vector = JSON.parse(readFileSync("test/vectors/tasks-1.json", "utf8"));
  const node = testNode();
  const { writer, store, frames, membership, key, random } = node.parts;
  for (const { author, kind, record, content } of vector.puts)
    await writer.commit({ author, plan: () => [{ record, kind, action: 1, parents: [], content }] });
  expect((await as(node).taskList({})).results).toMatchObject(vector.tasks);
  expect((await as(node).inbox({ everyone: true })).results).toEqual(vector.messages);
  expect((await as(node).taskAdd({ title: "t", key: "k" })).id).toBe(vector.keyedIds.task);
  expect((await as(node).send({ text: "t", key: "m" })).id).toBe(vector.keyedIds.message);

  const stamp = { workspace: membership.roster().log, agent: "fleetmem", session: "roster", time: 1, keyHash: "" };
  const entry = composeParcel(key, random, stamp, [
    { record: "0".repeat(32), action: 1, parents: [], ...vector.voters },
  ]);
  store.write(() => frames.append(stamp.workspace, [entry], null));
  expect(membership.roster().voters()).toMatchObject(vector.voters.content);
});

test("a lease holds where other voters granted it: after a join, and in a workspace that was made local", async () => {
  const { hub, a, b, id } = await hubAndEdges();
  const late = testNode();
  const own = await as(late).taskAdd({ title: "Claimed before joining" });
  await as(late).taskClaim({ id: own.id });
  await as(late).join({ token: (await as(hub).invite({})).token, name: "late" });
  const refusal = (node: string) => ({ code: "already_claimed", holder: { node } });
  expect(await failure(as(a, OTHER).taskClaim({ id: own.id }))).toMatchObject(refusal("late"));
  expect(await as(late).taskDone({ id: own.id })).toMatchObject({ copies: 2 });

  await as(a).taskClaim({ id });
  await as(b).sync();
  await as(b).workspaceSet({ name: "ops", local: true });
  expect(await failure(as(b, OTHER).taskClaim({ id }))).toMatchObject(refusal("a"));
});

test("a merge leaves a held task with what it waited for, and moves it once its lease has run out", async () => {
  const clock = movableClock(systemEnvironment().clock);
  const node = testNode({ clock });
  const me = as(node);
  const first = await me.taskAdd({ title: "first" });
  const { id } = await me.taskAdd({ title: "second", after: [first.id] });
  await me.taskDone({ id: (await me.taskClaim({})).task.id });
  await me.taskClaim({ id });
  expect((await me.workspaceMerge({ from: "ops", into: "lab" })).left).toHaveLength(1);
  clock.move(6 * MINUTE_MS);
  expect(await me.taskGet({ id })).toMatchObject({ ready: true });
  expect((await me.workspaceMerge({ from: "ops", into: "lab" })).left).toEqual([]);
  expect(titles(await as(node, { workspace: "lab" }).taskList({ ready: true }))).toEqual(["second"]);
  expect(titles(await me.taskList({}))).toEqual([]);
});

test("adding a task that can never be ready says so, and forget points to cancel", async () => {
  const me = as(testNode());
  const { id } = await me.taskAdd({ title: "dropped" });
  expect((await failure(me.forget({ id }))).hint).toContain("task cancel");
  await me.taskCancel({ id });
  expect((await me.taskAdd({ title: "next", after: [id] })).notice).toContain("will never be ready");
});
