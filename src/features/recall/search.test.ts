import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { as, BUILDER, testNode } from "../../../test/support/nodes.js";
import { systemClock } from "../../environment.js";
import { ACTION } from "../../log/header.js";
import { DECISION } from "../decisions/kinds.js";

const NOW = Date.parse("2026-06-10T12:00:00Z");
/** A clock that stands still gives writes on different nodes the same time, which is the hard case for order. */
const clock = { ...systemClock, now: () => NOW };
const idOf = (number) => number.toString(16).padStart(32, "0");

async function parcelsOf({ parts: { log } }) {
  const ids = (await log.entries("ops", 0, 10_000)).map(({ id }) => id);
  return log.parcels("ops", ids, Number.POSITIVE_INFINITY);
}

test("nodes that received the same frames in different orders give the same results", async () => {
  const WORDS = "deploy cache queue backup invoice kernel router ledger billing certificate".split(" ");
  const words = (maxLength) =>
    fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength }).map((some) => some.join(" "));
  const write = fc.record({
    writer: fc.nat(1),
    action: fc.constantFrom(
      "remember",
      "remember",
      "remember",
      "remember",
      "remember",
      "replace",
      "revise",
      "forget",
      "exchange",
    ),
    text: fc.tuple(words(3), fc.constantFrom("", "?")).map((parts) => parts.join("")),
    session: fc.constantFrom("a", "b", "c"),
    subject: fc.constantFrom("cache", "ines"),
    at: fc.constantFrom("2026-03-02", "2026-06-09"),
    target: fc.nat(),
  });
  const query = fc.record({
    query: fc
      .tuple(words(3), fc.constantFrom("", " yesterday", " last March", " certifcate"))
      .map((parts) => parts.join("")),
    limit: fc.constantFrom(3, 10, 40),
    about: fc.constantFrom(undefined, undefined, "ines"),
  });
  const order = fc.infiniteStream(fc.noBias(fc.nat()));
  let coherent = 0;

  await fc.assert(
    fc.asyncProperty(
      fc.array(write, { minLength: 120, maxLength: 160 }),
      fc.array(query, { minLength: 12, maxLength: 12 }),
      order,
      async (writes, queries, places) => {
        const writers = [testNode({ clock }), testNode({ clock })];
        const turns = new Map();
        for (const { writer, action, text, session, subject, at, target } of writes) {
          const node = writers[writer];
          const agent = as(node, { session, subject });
          const { results } = await agent.list({ limit: 200 });
          const id = results[target % results.length]?.id;
          // Adjacent memories share words, so that context counts too.
          const turn = turns.get(session) ?? 0;
          turns.set(session, turn + 1);
          const thread =
            target % 3 === 0
              ? ""
              : ` ${session}x${turn} ${session}x${turn + 1}`.replace(/\d/g, (digit) => "bcdfghjklm"[digit]);
          if (action === "exchange")
            await node.parts.log.append({ workspace: "ops", parcels: await parcelsOf(writers[1 - writer]) });
          else if (action === "remember" || !id) await agent.remember({ text: `${thread} ${text}`, at });
          else if (action === "replace") await agent.remember({ text, at, replaces: id });
          else await agent[action](action === "revise" ? { id, text } : { id });
        }
        const parcels = [...(await parcelsOf(writers[0])), ...(await parcelsOf(writers[1]))];
        const nodes = [...writers, testNode({ clock }), testNode({ clock })];
        await as(nodes[3], { workspace: "other" }).remember({ text: WORDS.join(" ") });
        for (const node of nodes) {
          const shuffled = parcels.map((parcel) => [places.next().value, parcel]).sort((a, b) => a[0] - b[0]);
          for (const [, parcel] of shuffled) await node.parts.log.append({ workspace: "ops", parcels: [parcel] });
        }
        for (const input of queries) {
          const [first, ...rest] = await Promise.all(nodes.map((node) => as(node).recall({ ...input, explain: true })));
          for (const other of rest) expect(other.results).toEqual(first.results);
          coherent += first.results.filter(({ explain }) => explain.coherence > 0).length;
        }
        await Promise.all(nodes.map((node) => node.close()));
      },
    ),
    { seed: 11, numRuns: 4, endOnFailure: true },
  );
  expect(coherent).toBeGreaterThan(0);
});

describe("context", () => {
  const notes = readFileSync(new URL("../../../bench/recall/notes/memories.jsonl", import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

  async function recallFrom(records, query) {
    const agent = as(testNode(), { workspace: "shop" });
    await agent.import({ records });
    return (await agent.recall({ query, explain: true })).results;
  }

  test("in an investigation, the finding comes with the symptom that the query names", async () => {
    const results = await recallFrom(notes, "why did the node drain hang during the Kubernetes upgrade?");
    const finding = results.find(({ text }) => text.includes("PodDisruptionBudget"));
    expect(finding.explain).toMatchObject({ matched: [], parts: { neighbours: expect.any(Number) } });
  });

  test("in a list of unrelated facts, a match brings no neighbour", async () => {
    const lists = notes.filter(({ session }) => session.startsWith("sweep"));
    const results = await recallFrom(lists, "staging days minutes");
    expect(results).toHaveLength(10);
    for (const { explain } of results) expect(explain.matched).not.toEqual([]);
  });
});

describe("decisions", () => {
  async function decided(...decisions) {
    const node = testNode();
    for (const [place, [decision, supersedes = []]] of decisions.entries()) {
      const content = {
        number: place + 1,
        decision,
        rationale: "Measured.",
        at: NOW,
        supersedes: supersedes.map(idOf),
      };
      const draft = { record: idOf(place + 1), kind: DECISION, action: ACTION.put, parents: [], content };
      await node.parts.writer.commit({ author: BUILDER, plan: () => [draft] });
    }
    return as(node);
  }
  const labels = ({ results }) => results.map(({ subject }) => subject);

  test("one ranks above those that it superseded, however little it matches", async () => {
    const agent = await decided(
      ["Set the pool size to 10."],
      ["Double the pool.", [1]],
      ["Let PgBouncer choose.", [2]],
    );
    const answer = await agent.recall({ query: "why is the pool size set to 10?" });
    expect(labels(answer)).toEqual(["DEC-003", "DEC-002", "DEC-001"]);
    expect(answer.results.map(({ supersededBy }) => supersededBy)).toEqual([undefined, [idOf(3)], [idOf(2)]]);
    expect(labels(await agent.recall({ query: "pool size 10", limit: 1 }))).toEqual(["DEC-003"]);
  });

  test("two that supersede each other are both found", async () => {
    const agent = await decided(["Use tabs.", [2]], ["Use spaces.", [1]]);
    expect(labels(await agent.recall({ query: "tabs" })).sort()).toEqual(["DEC-001", "DEC-002"]);
  });

  test("asking why puts the decision before a memory that matches as well", async () => {
    const agent = await decided(["The timeout is 30 seconds."]);
    await agent.remember({ text: "The timeout is 30 seconds." });
    expect(labels(await agent.recall({ query: "why is the timeout 30 seconds?" }))[0]).toBe("DEC-001");
  });
});
