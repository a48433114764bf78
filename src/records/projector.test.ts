import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { as, digests, testNode } from "../../test/support/nodes.js";
import { systemEnvironment } from "../environment.js";
import { DOCUMENT, documentText } from "../features/documents/kinds.js";
import { MEMORY } from "../features/memory/kinds.js";
import { encodeBody, hashBody } from "../log/body.js";
import { composeParcel } from "../log/compose.js";
import { decodeFrame, signEnvelope, signFrame } from "../log/frame.js";
import { ACTION } from "../log/header.js";
import { NodeKey } from "../log/keys.js";
import { Node } from "../node.js";
import { fold } from "./fold.js";

const key = NodeKey.fromSeed(Buffer.alloc(32, 1));
const RECORD = "ab".repeat(16);
const stamp = (time) => ({ agent: "builder", session: `run-${time % 2}`, workspace: "ops", keyHash: "", time });

function version(kind, action, parents, time, text = `text ${time}`) {
  const content = kind === MEMORY ? { text, subject: "s", at: 0 } : { path: "a.md", text };
  const draft = {
    record: RECORD,
    kind,
    action,
    parents: parents.map((parent) => parent.frame.id),
    content: action <= ACTION.append ? content : undefined,
  };
  return composeParcel(key, randomBytes, stamp(time), [draft]);
}

async function folded(kind, parcels, atOnce = parcels.length) {
  const node = new Node({ databaseFile: ":memory:" }, key, systemEnvironment());
  for (let at = 0; at < parcels.length; at += atOnce)
    await node.parts.log.append({ workspace: "ops", parcels: parcels.slice(at, at + atOnce) });
  const state = node.parts.records.find("ops", RECORD, kind);
  const bodies = node.parts.records
    .history(state)
    .filter((item) => item.hasBody)
    .map((item) => item.id);
  const seen = {
    digest: await digests(node),
    list: (await as(node).list({ kind: kind === MEMORY ? "memory" : "document" })).results,
    bodies,
    retired: node.parts.store.sql("SELECT count(*) AS count FROM retired_bodies").get(),
    found: (await as(node).recall({ query: "text" })).results.map((result) => result.text),
  };
  await node.close();
  return { state, seen };
}

const step = fc.record({
  action: fc.constantFrom(1, 1, 1, 1, 2, 2, 3, 4),
  parents: fc.array(fc.nat(), { maxLength: 3 }),
  time: fc.integer({ min: 1, max: 6 }),
});

test("the tables reach the pure fold's state, in any order of arrival and any batches", async () => {
  const property = fc.asyncProperty(
    fc.constantFrom(MEMORY, DOCUMENT),
    fc.array(step, { minLength: 1, maxLength: 8 }),
    fc.array(fc.nat(), { minLength: 8, maxLength: 8 }),
    async (kind, steps, order) => {
      const parcels = [];
      for (const [index, { action, parents, time }] of steps.entries()) {
        const allowed = kind === MEMORY && action === ACTION.append ? ACTION.put : action;
        const earlier = index === 0 ? [] : [...new Set(parents.map((pick) => parcels[pick % index]))];
        const parcel = version(kind, allowed, earlier, time * 1000 + (allowed > 2 ? index : 0), `text ${index}`);
        parcels.push(parcel);
      }
      const shuffled = parcels.toSorted((a, b) => order[parcels.indexOf(a)] - order[parcels.indexOf(b)]);
      const [one, other] = [await folded(kind, parcels, 1), await folded(kind, shuffled, 1 + (order[0] % 8))];
      const pure = fold(
        kind,
        parcels.map(({ frame }) => ({ id: frame.id, time: frame.header.time, ...frame.header.changes[0] })),
      );
      const ids = ({ heads, puts, appends }) => [heads, puts, appends].map((list) => list.map((item) => item.id));
      expect(ids(other.state)).toEqual(ids(pure));
      expect(other.seen).toEqual(one.seen);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("a forget beats a later concurrent edit", async () => {
  const first = version(MEMORY, ACTION.put, [], 1);
  const { seen } = await folded(MEMORY, [
    first,
    version(MEMORY, ACTION.forget, [first], 2),
    version(MEMORY, ACTION.put, [first], 9),
  ]);
  expect(seen.list).toEqual([]);
});

test("equal concurrent puts are no conflict, and different ones are", async () => {
  const puts = (...texts) => texts.map((text, index) => version(MEMORY, ACTION.put, [], index + 1, text));
  expect((await folded(MEMORY, puts("same", "same"))).seen.list).toMatchObject([{ conflicts: [] }]);
  expect((await folded(MEMORY, puts("old", "old", "new"))).seen.list).toMatchObject([
    { text: "new", conflicts: [{ text: "old" }] },
  ]);
});

test("an append that a delete did not see keeps the document alive", async () => {
  const put = version(DOCUMENT, ACTION.put, [], 1, "old");
  const parcels = [put, version(DOCUMENT, ACTION.append, [], 2, "late"), version(DOCUMENT, ACTION.forget, [put], 3)];
  expect(documentText((await folded(DOCUMENT, parcels)).state)).toBe("late");
});

test("a purge erases the versions of a document that do not descend from it", async () => {
  const put = version(DOCUMENT, ACTION.put, [], 1, "secret");
  const purge = version(DOCUMENT, ACTION.purge, [put], 2);
  const after = version(DOCUMENT, ACTION.put, [purge], 3, "clean");
  const { seen } = await folded(DOCUMENT, [put, purge, after, version(DOCUMENT, ACTION.put, [put], 9, "secret again")]);
  expect(seen).toMatchObject({ list: [{ text: "clean", conflicts: [] }], bodies: [after.frame.id] });
});

test("frames that this release cannot read are kept, counted and passed over", async () => {
  const node = testNode();
  const malformed = encodeBody(randomBytes(16), { text: 7 });
  const change = {
    record: RECORD,
    kind: MEMORY,
    action: ACTION.put,
    parents: [],
    owner: "",
    bodyHash: hashBody(malformed),
  };
  const parcels = [
    {
      frame: decodeFrame(signEnvelope(key, "ops", 2, Buffer.from("a later header")).bytes),
      bodies: [null, Buffer.from("its body")],
    },
    { frame: signFrame(key, "ops", { ...stamp(1), changes: [{ ...change, kind: 99 }] }), bodies: [malformed] },
    { frame: signFrame(key, "ops", { ...stamp(2), changes: [change] }), bodies: [malformed] },
  ];
  await node.parts.log.append({ workspace: "ops", parcels });
  await as(node).remember({ text: "Work goes on." });

  expect(await as(node).status()).toMatchObject({ unread: 3, workspaces: [{ memories: 1 }] });
  const forwarded = await node.parts.log.parcels(
    "ops",
    parcels.map(({ frame }) => frame.id),
    1e6,
  );
  expect(forwarded.map(({ frame, bodies }) => [frame.bytes, bodies])).toEqual(
    parcels.map(({ frame, bodies }) => [frame.bytes, bodies]),
  );
});
