import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import vector from "../../test/vectors/ephemeral-grant.json";
import { decodeFrame } from "../log/frame.js";
import { NodeKey } from "../log/keys.js";
import { objectionTo } from "../sync/protocol/admission.js";
import { composeRosterEntry, FULL_ACCESS } from "./grant.js";
import { Roster } from "./roster.js";

const keys = Object.fromEntries(
  ["founder", "admin", "a", "b", "c"].map((name, index) => [name, NodeKey.fromSeed(Buffer.alloc(32, index))]),
);
const id = (name) => keys[name].fingerprint;
const entry = (by, content, nowMs = 1) =>
  composeRosterEntry({ key: keys[by], fleet: id("founder"), random: randomBytes, nowMs }, content);
const grant = (by, name, access = {}, nowMs = 1) =>
  entry(by, { ...FULL_ACCESS, admin: false, name, ...access, node: id(name) }, nowMs);
const revoke = (by, name, ...keep) => entry(by, { node: id(name), keep: keep.map(id) });
const revokeAt = (nowMs, by, name) => entry(by, { node: id(name), keep: [] }, nowMs);

function rosterOf(...parcels) {
  const roster = new Roster(id("founder"));
  for (const parcel of parcels) roster.add(parcel);
  return roster;
}
const admitted = (roster) => Object.keys(keys).filter((name) => roster.isAdmitted(id(name)));
const ADMIN = grant("founder", "admin", { admin: true });

test("a grant covers its workspaces, its agents and no more", () => {
  const roster = rosterOf(
    grant("founder", "a", { workspaces: ["ops"], agents: ["builder"] }),
    grant("founder", "b", { write: false }),
  );
  const writes = [
    ["a", "ops", "builder"],
    ["a", "ops", "other"],
    ["a", "hr", "builder"],
    ["b", "ops", "builder"],
    ["c", "ops", "builder"],
  ];
  expect(writes.map(([node, workspace, agent]) => roster.mayWrite(id(node), workspace, agent))).toEqual([
    true,
    false,
    false,
    false,
    false,
  ]);
  expect([roster.mayRead(id("a"), "hr"), roster.mayRead(id("b"), "hr")]).toEqual([false, true]);
});

test("only an admin grants, and no more than it has", () => {
  const narrow = grant("founder", "admin", { admin: true, workspaces: ["ops"] });
  const roster = rosterOf(
    narrow,
    grant("admin", "a", { workspaces: ["ops"] }),
    grant("admin", "b"),
    grant("a", "c", { workspaces: ["ops"] }),
  );
  expect(admitted(roster)).toEqual(["founder", "admin", "a"]);
  expect(roster.covers(revoke("a", "admin").frame)).toBe(false);
});

test("revoking an admin shuts out those it let in, unless they are kept, and leaves their frames valid", () => {
  const roster = rosterOf(
    ADMIN,
    grant("admin", "a"),
    grant("admin", "b", { admin: true }),
    grant("b", "c"),
    revoke("founder", "admin", "b"),
  );
  expect(admitted(roster)).toEqual(["founder", "b", "c"]);
  expect(roster.mayWrite(id("a"), "ops", "builder")).toBe(true);
});

test("a revoked admin cannot keep a node by revoking itself, nor return by a new grant", () => {
  const roster = rosterOf(
    ADMIN,
    revoke("founder", "admin"),
    grant("admin", "a"),
    revoke("admin", "admin", "a"),
    grant("founder", "admin"),
  );
  expect(admitted(roster)).toEqual(["founder"]);
});

test("every order of the same frames gives the same verdicts", () => {
  const parcels = [
    grant("founder", "admin", { admin: true, workspaces: ["ops"] }),
    grant("admin", "a", { admin: true }),
    ADMIN,
    grant("a", "b"),
    grant("a", "c"),
    revoke("admin", "a", "c"),
  ];
  const orders = fc.shuffledSubarray(parcels, { minLength: parcels.length });
  fc.assert(
    fc.property(orders, (order) => void expect(admitted(rosterOf(...order))).toEqual(["founder", "admin", "c"])),
    { seed: 1 },
  );
});

test("a node is ephemeral only while every grant that it holds says so", () => {
  const roster = rosterOf(
    grant("founder", "founder", { ephemeral: true }),
    grant("founder", "a", { ephemeral: true }),
    grant("founder", "b", { ephemeral: true }),
    grant("founder", "b"),
    grant("founder", "admin", { ephemeral: "soon" }),
  );
  expect(Object.keys(keys).filter((name) => roster.isEphemeral(id(name)))).toEqual(["a"]);
  expect(admitted(roster)).toEqual(["founder", "admin", "a", "b"]);
});

describe("a narrow admin", () => {
  const OPS = { workspaces: ["ops"] };
  const NARROW = grant("founder", "admin", { ...OPS, admin: true });

  test("revokes only what its own grant includes", () => {
    const grants = [grant("founder", "a"), grant("founder", "b", OPS), grant("founder", "c", { workspaces: ["hr"] })];
    const revocations = ["founder", "a", "b", "c"].map((name) => revoke("admin", name));
    expect(admitted(rosterOf(NARROW, ...grants, ...revocations))).toEqual(["founder", "admin", "a", "c"]);
  });

  test.each([{ write: false }, { agents: ["builder"] }])("with %o cannot revoke a full writer", (limit) => {
    const roster = rosterOf(grant("founder", "admin", { ...limit, admin: true }), grant("founder", "a"));
    roster.add(revoke("admin", "a"));
    expect(admitted(roster)).toEqual(["founder", "admin", "a"]);
  });

  test("gains no hold on a node, or on its name, by granting it something", () => {
    const planted = grant("admin", "a", { ...OPS, name: "mine" }, 2);
    const roster = rosterOf(NARROW, grant("founder", "a"), planted, revokeAt(3, "admin", "a"));
    expect([roster.mayRead(id("a"), "hr"), roster.nameOf(id("a"))]).toEqual([true, "a"]);
  });

  test("cannot drop a node that a wider admin kept, nor keep one that it dropped", () => {
    const line = [NARROW, grant("founder", "a", { admin: true }), grant("a", "b"), grant("a", "c")];
    const roster = rosterOf(...line, revoke("founder", "a", "b"), revoke("admin", "a", "c"));
    expect(admitted(roster)).toEqual(["founder", "admin", "b"]);
  });

  test("lets a node that was cut off in again with no more than it has itself", () => {
    const line = [NARROW, grant("founder", "a", { admin: true }), grant("a", "b"), revoke("founder", "a")];
    const roster = rosterOf(...line, grant("admin", "b", OPS), grant("admin", "a", OPS));
    expect(admitted(roster)).toEqual(["founder", "admin", "b"]);
    expect(roster.workspacesOf(id("b"))).toEqual(["ops"]);
  });

  test("does not arm an old revocation by being widened, and its rightful ones hold", () => {
    const roster = rosterOf(NARROW, grant("founder", "a"), grant("founder", "b", OPS));
    for (const name of ["a", "b"]) roster.add(revokeAt(5, "admin", name));
    roster.add(grant("founder", "admin", { admin: true }, 9));
    roster.add(grant("founder", "b", OPS, 9));
    expect(admitted(roster)).toEqual(["founder", "admin", "a"]);
  });

  test("does not arm an old revocation when its target is later given a grant in its reach", () => {
    const hr = grant("founder", "a", { workspaces: ["hr"] });
    const roster = rosterOf(NARROW, hr, revokeAt(5, "admin", "a"), grant("founder", "a", OPS, 9));
    expect([roster.isAdmitted(id("a")), roster.workspacesOf(id("a"))]).toEqual([true, ["hr", "ops"]]);
  });

  test("cannot reach a node that was widened by backdating its revocation", () => {
    const roster = rosterOf(
      NARROW,
      grant("founder", "a", OPS),
      grant("founder", "a", {}, 9),
      revokeAt(5, "admin", "a"),
    );
    expect(roster.workspacesOf(id("a"))).toBeUndefined();
    expect(roster.isAdmitted(id("a"))).toBe(true);
  });

  const names = fc.constantFrom(...Object.keys(keys));
  const steps = fc.array(
    fc.record({
      by: names,
      to: names,
      nowMs: fc.integer({ min: 1, max: 4 }),
      keep: fc.option(fc.subarray(Object.keys(keys)), { freq: 2 }),
      access: fc.record({ workspaces: fc.constantFrom(null, ["ops"], ["hr"]), admin: fc.boolean() }),
    }),
    { minLength: 4, maxLength: 14, size: "max" },
  );
  const sign = ({ by, to, nowMs, keep, access }) =>
    keep ? entry(by, { node: id(to), keep: keep.map(id) }, nowMs) : grant(by, to, access, nowMs);
  const START = [grant("founder", "a", { admin: true }), grant("a", "b", { workspaces: ["hr"], admin: true })];

  test("leaves verdicts that no order of the frames changes", () => {
    const verdicts = (roster) =>
      Object.keys(keys)
        .map(id)
        .map((node) => [
          roster.isAdmitted(node),
          roster.isRevoked(node),
          roster.nameOf(node),
          roster.workspacesOf(node)?.sort(),
          roster.isAdmin(node),
        ]);
    const histories = steps.chain((some) => {
      const parcels = [NARROW, ...START, ...some.map(sign)];
      return fc.tuple(fc.constant(parcels), fc.shuffledSubarray(parcels, { minLength: parcels.length }));
    });
    fc.assert(
      fc.property(histories, ([one, other]) => {
        expect(verdicts(rosterOf(...other).copy())).toEqual(verdicts(rosterOf(...one)));
      }),
      { seed: 1 },
    );
  });

  test("changes nobody's hold on another workspace, whatever it signs", () => {
    const inHr = (roster) => admitted(roster).filter((name) => roster.mayRead(id(name), "hr"));
    fc.assert(
      fc.property(steps, steps, (others, own) => {
        // The others' entries are in order of time, and leave this admin's grant alone.
        const fair = others
          .filter(({ by, to }) => by !== "admin" && to !== "admin")
          .map((step) => ({ ...step, nowMs: 5 }));
        const before = [NARROW, ...START, ...fair.map(sign)];
        const after = [...before, ...own.map((step) => sign({ ...step, by: "admin" }))];
        expect(inHr(rosterOf(...after))).toEqual(inHr(rosterOf(...before)));
      }),
      { seed: 1 },
    );
  });
});

test("a revocation counts though its signer's clock is behind the one that dated its grant", () => {
  const roster = rosterOf(grant("founder", "admin", { admin: true }, 9), grant("founder", "a", {}, 9));
  roster.add(revokeAt(5, "admin", "a"));
  expect(admitted(roster)).toEqual(["founder", "admin"]);
});

test("the vector of an ephemeral grant is read as one", () => {
  const { frame, body, founder, node } = vector;
  const parcel = { frame: decodeFrame(Buffer.from(frame, "hex")), bodies: [Buffer.from(body, "hex")] };
  const roster = new Roster(founder);
  expect(objectionTo(parcel, roster.log, roster)).toBeUndefined();
  roster.add(parcel);
  expect([roster.nameOf(node), roster.workspacesOf(node), roster.isEphemeral(node)]).toEqual(["ci", ["ci"], true]);
});
