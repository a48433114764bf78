import { describe, expect, onTestFinished, test, vi } from "vitest";
import { as, digests, failure, joined, listen, testNode } from "../../../test/support/nodes.js";
import { noticesOf } from "../../cli/output/notices.js";
import { LIMITS } from "../../limits.js";
import { decodeRequest } from "../../sync/protocol/messages.js";

async function hubNode() {
  const hub = testNode();
  await listen(hub);
  return hub;
}

const widen = async (hub, edge) => as(edge).join({ token: (await as(hub).invite()).token });
const workspaceChecks = async (node) => (await as(node).doctor()).checks.filter(({ name }) => name === "workspace");

describe("a workspace outside the grant", () => {
  const SHARE = "`fleetmem workspace set hr --no-local`";

  test("says so on every kind of write, and stays local until it is shared, which fetches the fleet's part", async () => {
    const hub = await hubNode();
    await as(hub, { workspace: "hr" }).remember({ text: "the fleet's" });
    const edge = await joined(hub, "edge", { workspaces: ["ops"] });
    const hr = as(edge, { workspace: "hr" });
    expect(await as(edge).remember({ text: "shared" })).not.toHaveProperty("notice");

    const writes = [
      await hr.remember({ text: "the edge's" }),
      await hr.stateWrite({ path: "now.md", text: "hiring" }),
      await as(edge, { workspace: undefined }).import({ records: [{ text: "imported", workspace: "hr" }] }),
    ];
    for (const result of writes) {
      expect(noticesOf(result)).toEqual([expect.stringMatching(/"hr" is local.*grant does not cover it/)]);
      expect(result.notice).toContain(SHARE);
    }
    expect((await as(edge).status()).workspaces[0]).toMatchObject({ whyLocal: { reason: "outside_grant" } });
    expect(await failure(as(edge).workspaceSet({ name: "hr", local: false }))).toMatchObject({ code: "forbidden" });

    expect(await widen(hub, edge)).toMatchObject({ local: ["hr"], notices: [expect.stringContaining(SHARE)] });
    expect((await hr.remember({ text: "still here" })).notice).toContain("covers it now");
    expect(await workspaceChecks(edge)).toMatchObject([{ ok: false, fix: expect.stringContaining(SHARE) }]);
    expect((await as(hub, { workspace: "hr" }).list()).total).toBe(1);

    const { results } = await as(edge).workspaceSet({ name: "hr", local: false });
    expect(results).toMatchObject([{ local: false, memories: 4, digest: (await digests(hub)).hr }]);
    expect(await workspaceChecks(edge)).toEqual([]);
  });

  test("is told apart at joining from one that was chosen, and can be chosen afterwards", async () => {
    const [hub, edge] = [await hubNode(), testNode()];
    await as(edge).workspaceSet({ name: "diary", local: true });
    for (const workspace of ["diary", "hr", "personal"]) await as(edge, { workspace }).remember({ text: "mine" });
    const { token } = await as(hub).invite({ workspaces: ["ops"] });
    expect(await as(edge).join({ token, keepLocal: ["personal"] })).toMatchObject({
      local: ["diary", "hr", "personal"],
      notices: [expect.stringContaining('"hr" is local')],
    });
    await as(edge).workspaceSet({ name: "hr", local: true });
    expect(await as(edge, { workspace: "hr" }).remember({ text: "quiet" })).not.toHaveProperty("notice");
    expect((await workspaceChecks(edge)).map(({ ok }) => ok)).toEqual([true, true, true]);
    expect(await widen(hub, edge)).toMatchObject({ local: ["diary", "hr", "personal"], notices: [] });
  });

  test("that release 1 made local, with no cause on record, is explained too, and its name stays text", async () => {
    const edge = await joined(await hubNode(), "edge");
    edge.parts.store.write(() => edge.parts.frames.setLocal("it's $hr", true));
    const { notice } = await as(edge, { workspace: "it's $hr" }).remember({ text: "old" });
    expect(notice).toContain("`fleetmem workspace set 'it'\\''s $hr' --no-local`");
  });
});

describe("the limit on workspaces", () => {
  function limitTo(limits) {
    // The schemas of messages are built once, and must not keep this test's limits.
    expect(() => decodeRequest(Buffer.from([0x80]))).toThrow();
    const usual = { ...LIMITS };
    Object.assign(LIMITS, limits);
    onTestFinished(() => void Object.assign(LIMITS, usual));
  }
  const fill = (node, ...names) =>
    as(node, { local: true }).import({ records: names.map((workspace) => ({ text: "one", workspace })) });

  test("refuses one more, also within a batch, and counts neither the roster nor local ones", async () => {
    limitTo({ workspaces: 3 });
    const edge = await joined(await hubNode(), "edge");
    await as(edge).workspaceSet({ name: "diary", local: true });
    expect(await fill(edge, "a", "b", "c", "d")).toMatchObject({ imported: 3, skipped: [{ code: "too_large" }] });
    for (const call of [as(edge).remember({ text: "ops" }), as(edge).workspaceSet({ name: "diary", local: false })].map(
      failure,
    )) {
      expect(await call).toMatchObject({ code: "too_large", message: expect.stringContaining("3 workspaces") });
    }
    for (const workspace of ["a", "diary"]) await as(edge, { workspace }).remember({ text: "two" });
  });

  test("does not stop a fleet that is past it, and no request is longer than release 1 reads", async () => {
    limitTo({ workspaces: 4, workspacesPerMessage: 4 });
    const hub = await hubNode();
    const [one, two] = [await joined(hub, "one"), await joined(hub, "two")];
    await fill(one, "a", "b", "c", "d");
    await fill(two, "e", "f", "g", "h");
    const cursors = vi.spyOn(hub.parts.log, "cursors");
    for (const edge of [one, two, one]) await as(edge).sync();
    expect(Object.keys(await digests(hub))).toHaveLength(8);
    for (const edge of [one, two]) expect(await digests(edge)).toEqual(await digests(hub));
    expect(Math.max(...cursors.mock.calls.map(([, workspaces]) => workspaces?.length ?? 0))).toBeOneOf([3, 4]);
  });
});

test("a workspace that a revocation takes out of the grant turns local, and reads and sync say so", async () => {
  const hub = testNode();
  await listen(hub);
  const admin = await joined(hub, "admin", { admin: true });
  await listen(admin);
  const edge = await joined(admin, "edge", { workspaces: ["ops"] });
  await as(admin).sync();
  await as(edge).join({ token: (await as(hub).invite({ workspaces: ["lab"] })).token });
  await as(edge).linkRemove({ node: "admin" });
  await as(edge).stateWrite({ path: "plan.md", text: "First." });
  await as(hub).revoke({ node: "admin" });

  const notice = expect.stringContaining('"ops" is local');
  expect(await as(edge).sync()).toMatchObject({ notice });
  expect(await as(edge).stateRead({ paths: ["plan.md"] })).toMatchObject({ notice });
  expect(await failure(as(edge).stateRead({ paths: ["other.md"] }))).toMatchObject({ message: notice });
  expect((await as(edge).status()).name).toBe("edge");
});
