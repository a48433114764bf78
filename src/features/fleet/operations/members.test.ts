import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  as,
  digests,
  failure,
  joined,
  listen,
  movableClock,
  tempDir,
  testNode,
} from "../../../../test/support/nodes.js";
import { systemClock } from "../../../environment.js";
import { LIMITS } from "../../../limits.js";
import { parseAddress } from "../../../sync/transports/address.js";
import { keepProfile } from "../../maintenance/profile.js";

async function hubNode(options = {}) {
  const hub = testNode(options);
  return Object.assign(hub, { port: await listen(hub) });
}

/** An admin that serves too, and so can let others in. */
async function servingAdmin(hub, name, invite = {}) {
  const admin = await joined(hub, name, { admin: true, ...invite });
  await listen(admin);
  return admin;
}

const idOf = (node) => node.parts.key.fingerprint;
const tokenOf = async (node, invite = {}) => (await as(node).invite(invite)).token;
const membersOf = async (node) => Object.fromEntries((await as(node).members()).results.map((one) => [one.name, one]));
const textsOf = async (node, workspace = "ops") =>
  (await as(node, { workspace }).list()).results.map(({ text }) => text).sort();

describe("a narrow admin", () => {
  const OPS = { admin: true, workspaces: ["ops"] };

  test("is refused a wider node, and no peer honours the revocation if it signs one anyway", async () => {
    const hub = await hubNode();
    const [full, peer] = [await joined(hub, "full"), await joined(hub, "peer", { workspaces: ["ops"] })];
    const narrow = await joined(hub, "narrow", OPS);
    for (const node of [idOf(full), idOf(hub)]) {
      for (const dryRun of [true, false]) {
        expect(await failure(as(narrow).revoke({ node, dryRun }))).toMatchObject({ code: "forbidden" });
      }
      narrow.parts.membership.enter({ node, keep: [idOf(narrow)] });
    }
    expect(await as(narrow).revoke({ node: "peer" })).toMatchObject({ cutOff: ["peer"] });

    await as(full).sync();
    await expect(as(peer).sync()).rejects.toThrow("revoked");
    await as(narrow).join({ token: await tokenOf(hub, { admin: true }), name: "narrow" });
    await as(full).sync();
    expect(await membersOf(full)).toMatchObject({ full: { admitted: true }, peer: { admitted: false } });
  });

  test("revokes with its new grant once widened, though its clock is behind the hub's", async () => {
    const clock = movableClock(systemClock);
    const hub = await hubNode();
    const narrow = await joined(hub, "narrow", OPS, { clock });
    await joined(hub, "full");
    clock.move(-30_000);
    await as(narrow).join({ token: await tokenOf(hub, { admin: true }), name: "narrow" });
    await as(narrow).revoke({ node: "full" });
    await as(narrow).sync();
    expect(await membersOf(hub)).toMatchObject({ full: { admitted: false } });
  });

  test("takes its own workspace from a node that another narrow admin has granted something", async () => {
    const hub = await hubNode();
    const edge = await joined(hub, "edge", { workspaces: ["ops"] });
    const hr = await servingAdmin(hub, "hr", { workspaces: ["hr"] });
    await as(edge).join({ token: await tokenOf(hr, { workspaces: ["hr"] }), name: "edge" });
    const narrow = await joined(hub, "narrow", OPS);
    expect(await as(narrow).revoke({ node: "edge" })).toMatchObject({ cutOff: [], stays: true });
    await as(narrow).sync();
    expect((await membersOf(hub)).edge).toMatchObject({
      access: [{ workspaces: ["hr"] }],
      revokedInPartBy: ["narrow"],
    });
    const again = as(edge).join({ token: await tokenOf(hub, { workspaces: ["ops"] }) });
    expect(await failure(again)).toMatchObject({ code: "forbidden" });
  });

  test("sees only the grants that reach its workspaces, in `members` and in errors", async () => {
    const hub = await hubNode();
    await joined(hub, "payroll", { workspaces: ["salaries"], agents: ["accountant"] });
    await joined(hub, "both", { workspaces: ["ops", "salaries"] });
    const narrow = await joined(hub, "narrow", OPS);
    const seen = await membersOf(narrow);
    expect(seen.both.access).toMatchObject([{ workspaces: ["ops"] }]);
    const said = JSON.stringify([seen, await failure(as(narrow).revoke({ node: "nobody" }))]);
    expect(said).not.toMatch(/payroll|salaries|accountant/);
    expect((await membersOf(hub)).payroll.access).toMatchObject([{ workspaces: ["salaries"] }]);
  });
});

describe("a node that is cut off through its inviter", () => {
  async function cutOff(invite = {}) {
    const hub = await hubNode();
    const office = await servingAdmin(hub, "office");
    const laptop = await joined(office, "laptop", invite);
    await as(office).sync();
    await as(laptop, { local: true }).remember({ text: "unsent" });
    return { hub, office, laptop };
  }

  test("is named by a dry run, which changes nothing", async () => {
    const { hub, office } = await cutOff();
    const preview = await as(hub).revoke({ node: "office", dryRun: true });
    expect(preview).toMatchObject({ cutOff: ["office", "laptop"], hint: expect.stringContaining("invite --rejoin") });
    expect(await as(hub).revoke({ node: "office", keep: ["laptop"], dryRun: true })).toMatchObject({
      cutOff: ["office"],
    });
    await as(office).sync();
    expect(await as(hub).revoke({ node: "office" })).toEqual(preview);
  });

  test("goes on, if it is kept, by the commands that it is told", async () => {
    const { hub, laptop } = await cutOff();
    expect((await as(hub).revoke({ node: "office", keep: ["laptop"] })).hint).toContain("link add ADDRESS");
    await as(laptop).linkAdd({ url: hub.port.url });
    await as(laptop)
      .sync()
      .catch(() => {});
    const { hint } = await failure(as(laptop).sync());
    await as(laptop).linkRemove({ node: /link remove (\w+)/.exec(hint)[1] });
    await as(laptop).sync();
    expect(await textsOf(hub)).toEqual(["unsent"]);
  });

  test.each([{}, { rejoin: true }])("returns by the invite %o with its unsent writes", async (invite) => {
    const { hub, office, laptop } = await cutOff();
    await as(hub).revoke({ node: "office" });
    // The laptop has never heard of this admin.
    const second = await servingAdmin(hub, "second");
    const token = await tokenOf(second, invite);
    expect(await failure(as(office).join({ token }))).toMatchObject({ message: expect.stringContaining("revoked") });

    expect(await as(laptop).join({ token, name: "laptop" })).toMatchObject({ name: "laptop", warnings: [] });
    expect((await as(laptop).linkList()).results).toMatchObject([{ name: "second", state: "synced" }]);
    expect(await textsOf(second)).toEqual(["unsent"]);
  });

  test("holds only the new invite's grant when that is narrower", async () => {
    const { hub, laptop } = await cutOff();
    await as(hub).revoke({ node: "office" });
    await as(hub).remember({ text: "not for the laptop" });
    const result = await as(laptop).join({ token: await tokenOf(hub, { workspaces: ["web"] }), name: "laptop" });
    expect(result).toMatchObject({ workspaces: ["web"], local: ["ops"] });
    expect(await textsOf(laptop)).toEqual(["unsent"]);
  });

  test("cannot pass for a lesser node if it was an admin", async () => {
    const { hub, laptop } = await cutOff({ admin: true });
    await as(hub).revoke({ node: "office" });
    expect(await failure(as(laptop).join({ token: await tokenOf(hub) }))).toMatchObject({ code: "forbidden" });
    await as(laptop).join({ token: await tokenOf(hub, { rejoin: true }) });
    expect((await membersOf(hub)).laptop).toMatchObject({ admitted: true, access: [{ admin: true }] });
  });
});

describe("an invite", () => {
  test("lets in as many nodes as it has uses, and a repeat uses none", async () => {
    const hub = await hubNode();
    const token = await tokenOf(hub, { uses: 3 });
    const first = testNode();
    for (const _ of [1, 2]) await as(first).join({ token, name: "ci" });
    const tries = await Promise.allSettled([1, 2, 3].map(() => as(testNode()).join({ token, name: "ci" })));
    expect(tries.map(({ status }) => status).sort()).toEqual(["fulfilled", "fulfilled", "rejected"]);
    expect((await as(hub).members()).results).toHaveLength(4);
    await as(first).join({ token, name: "ci" });
  });

  test.each([{ uses: 0 }, { uses: 1.5 }, { uses: "many" }, { rejoin: true, admin: true }])(
    "refuses %o",
    async (input) => {
      expect(await failure(as(await hubNode()).invite(input))).toMatchObject({ code: "invalid_input" });
    },
  );

  test("for rejoining lets no stranger in, and one from another fleet is not spent by a member of this", async () => {
    const [hub, other] = [await hubNode(), await hubNode()];
    const stranger = as(testNode()).join({ token: await tokenOf(hub, { rejoin: true }) });
    expect(await failure(stranger)).toMatchObject({ code: "forbidden" });
    const token = await tokenOf(other);
    expect(await failure(as(await joined(hub, "edge")).join({ token }))).toMatchObject({ code: "invalid_input" });
    await as(testNode()).join({ token });
  });

  test("makes ephemeral nodes, which leave status an hour after their last call and never enter node.json", async () => {
    const clock = movableClock(systemClock);
    const hub = await hubNode({ clock });
    await joined(hub, "laptop");
    const profile = () => {
      keepProfile(hub.parts);
      return readFileSync(join(hub.parts.home.dir, "node.json"), "utf8");
    };
    const before = profile();
    const token = await tokenOf(hub, { uses: 2, ephemeral: true });
    const [job, next] = [testNode(), testNode()];
    await as(job).join({ token, name: "ci" });
    expect((await as(next).join({ token, name: "ci" })).name).toBe(`ci-${idOf(next).slice(0, 12)}`);
    await as(job).remember({ text: "built" });
    await as(job).sync();
    const edges = async () => (await as(hub).status()).edges.map(({ name }) => name);
    expect(await edges()).toHaveLength(3);
    expect(profile()).toBe(before);

    clock.move(LIMITS.ephemeralSilenceMs + 1000);
    expect(await edges()).toEqual(["laptop"]);
    expect(await textsOf(await joined(hub, "new"))).toEqual(["built"]);
    await as(job).sync();
    expect(await edges()).toEqual(["ci", "laptop", "new"]);
  });
});

describe("a fleet whose hub has lost its key", () => {
  async function fleet() {
    const home = tempDir();
    const hub = await hubNode({ home });
    const [laptop, gone] = [await joined(hub, "laptop"), await joined(hub, "gone")];
    const narrow = await joined(hub, "narrow", { workspaces: ["ops"] });
    const office = await servingAdmin(hub, "office", { workspaces: ["ops"] });
    const behind = await joined(office, "behind", { workspaces: ["ops"] });
    for (const [text, node] of Object.entries({ hub, gone, behind, office })) {
      await as(node).remember({ text });
      await as(node).sync();
    }
    await as(hub, { workspace: "hr" }).remember({ text: "secret" });
    for (const node of ["gone", "office"]) await as(hub).revoke({ node });
    for (const node of [laptop, narrow]) await as(node).sync();
    expect(await failure(as(laptop).refound())).toMatchObject({
      message: expect.stringContaining("still has an admin"),
    });
    await as(hub, { workspace: "hr" }).remember({ text: "on no edge" });
    const snapshot = join(tempDir(), "hub.db");
    await as(hub).snapshotCreate({ file: snapshot });
    await hub.port.stop();
    await hub.close();
    await as(narrow, { local: true }).remember({ text: "unsent" });
    return { home, snapshot, laptop, gone, narrow, behind };
  }

  test.each(["the hub's own home", "an edge"])("goes on from %s, with all data and the same grants", async (place) => {
    const { home, snapshot, laptop, gone, narrow, behind } = await fleet();
    rmSync(join(home, "node.key"));
    const next = place === "an edge" ? laptop : testNode({ home });
    const preview = await as(next).refound({ dryRun: true });
    expect(preview.members).toContain("narrow");
    expect(await as(next).refound()).toEqual(preview);
    expect(await failure(as(next).refound())).toMatchObject({ code: "invalid_input" });
    expect((await as(next).status()).needsReseed).toBe(next === laptop);
    if (next === laptop) await as(next).snapshotRestore({ file: snapshot });
    await listen(next);
    const token = await tokenOf(next, { rejoin: true, uses: 9 });

    expect(await failure(as(narrow).join({ token }))).toMatchObject({ hint: expect.stringContaining("--new-fleet") });
    expect(await as(narrow).join({ token, newFleet: true })).toMatchObject({ name: "narrow", local: [], warnings: [] });
    expect(await failure(as(gone).join({ token, newFleet: true }))).toMatchObject({ code: "forbidden" });
    expect(await membersOf(next)).toMatchObject({ behind: { admitted: false }, gone: { admitted: false } });
    await as(behind).join({ token, newFleet: true });

    expect(await textsOf(next)).toEqual(["behind", "gone", "hub", "office", "unsent"]);
    expect(await digests(narrow)).toEqual({ ops: (await digests(next)).ops });
    expect(await digests(await joined(next, "new"))).toEqual(await digests(next));
    expect(await textsOf(next, "hr")).toEqual(["on no edge", "secret"]);
    expect((await as(next).status()).needsReseed).toBe(false);
    for (const node of [next, narrow]) expect(await as(node).verify()).toMatchObject({ problems: [] });
  });

  test("goes on without a new fleet if another admin is left", async () => {
    const hub = await hubNode();
    const edge = await joined(hub, "edge");
    const spare = await servingAdmin(hub, "spare");
    await hub.port.stop();
    await as(edge, { local: true }).remember({ text: "unsent" });
    expect(await failure(as(spare).refound())).toMatchObject({ hint: expect.stringContaining("--rejoin") });
    await as(spare).revoke({ node: idOf(hub) });
    await as(spare).linkRemove({ node: idOf(hub) });
    expect(await as(edge).join({ token: await tokenOf(spare, { rejoin: true }) })).toMatchObject({ warnings: [] });
    expect(await textsOf(spare)).toEqual(["unsent"]);
  });
});

test.each(["/run/fleetmem.sock", "./hub", "../hub", "~/.fleetmem", "homes/hub", "hub.sock", "C:\\hub"])(
  "the path %s is not taken for a host name",
  (path) => expect(() => parseAddress(path)).toThrow("looks like a path"),
);
