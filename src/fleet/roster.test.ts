import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { NodeKey } from "../log/keys.js";
import { composeRosterEntry, FULL_ACCESS } from "./grant.js";
import { Roster } from "./roster.js";

const keys = Object.fromEntries(
  ["founder", "admin", "a", "b", "c"].map((name, index) => [name, NodeKey.fromSeed(Buffer.alloc(32, index))]),
);
const id = (name) => keys[name].fingerprint;
const entry = (by, content) =>
  composeRosterEntry({ key: keys[by], fleet: id("founder"), random: randomBytes, nowMs: 1 }, content);
const grant = (by, name, access = {}) => entry(by, { ...FULL_ACCESS, admin: false, ...access, node: id(name), name });
const revoke = (by, name, ...keep) => entry(by, { node: id(name), keep: keep.map(id) });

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
