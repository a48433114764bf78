import { describe, expect, test } from "vitest";
import { as, joined, listen, movableClock, testNode } from "../../test/support/nodes.js";
import { documentAt, offline, rewrite } from "../../test/support/state.js";
import { systemClock } from "../environment.js";
import { DAY_MS } from "../limits.js";

const YEAR_MS = 365 * DAY_MS;

function clockedNode() {
  const clock = movableClock(systemClock);
  const node = testNode({ clock });
  return { node, move: clock.move, erased: async () => (await as(node).gc({ force: true })).erased };
}

describe("a forget's retention window is 30 days of real time", () => {
  test.each([
    ["a year back", -YEAR_MS],
    ["far ahead", 50 * YEAR_MS],
  ])("if it was stored while the clock was %s", async (_, errorMs) => {
    const { node, move, erased } = clockedNode();
    const { id } = await as(node).remember({ text: "a mistake" });
    move(errorMs);
    await as(node).forget({ id });
    move(-errorMs);
    expect(await erased()).toBe(0);
    move(29 * DAY_MS);
    expect(await erased()).toBe(0);
    move(2 * DAY_MS);
    expect(await erased()).toBe(1);
  });

  test("if the memory too was written on the wrong clock, in another process", async () => {
    const { node, move, erased } = clockedNode();
    await erased();
    move(-YEAR_MS);
    await erased();
    await as(node).forget({ id: (await as(node).remember({ text: "a mistake" })).id });
    move(YEAR_MS);
    expect(await erased()).toBe(0);
    move(31 * DAY_MS);
    expect(await erased()).toBe(1);
  });

  test("if the clock stays wrong", async () => {
    const { node, move, erased } = clockedNode();
    const { id } = await as(node).remember({ text: "a mistake" });
    move(-YEAR_MS);
    await as(node).forget({ id });
    move(31 * DAY_MS);
    expect(await erased()).toBe(1);
  });
});

describe.each([
  ["far ahead", 50 * YEAR_MS],
  ["a year back", -YEAR_MS],
])("beside a clock that is %s", (_, errorMs) => {
  async function fleet() {
    const right = testNode();
    await listen(right);
    const clock = movableClock(systemClock);
    const wrong = await joined(right, "wrong", {}, { clock });
    clock.move(errorMs);
    /** Takes each step on the next of the two nodes, after it has seen the step before. */
    const inTurn = async (steps) => {
      for (const [n, step] of steps.entries()) {
        await step(n % 2 ? wrong : right);
        await as(wrong).sync();
      }
    };
    return { right, wrong, inTurn };
  }

  test("versions keep their order, a memory its author, and a restore the last text", async () => {
    const { right, wrong, inTurn } = await fleet();
    const { id } = await offline(wrong, "ann").remember({ text: "one" });
    await as(wrong).sync();
    await inTurn(["two", "three", "four"].map((text) => (node) => offline(node, "bob").revise({ id, text })));
    const other = await offline(right, "ann").remember({ text: "another" });
    await as(wrong).sync();
    await offline(wrong, "bob").revise({ id: other.id, text: "revised" });
    await as(wrong).sync();
    expect((await as(right).list()).results.map(({ agent }) => agent)).toEqual(["ann", "ann"]);
    expect((await as(right).history({ id })).versions.map(({ text }) => text)).toEqual(["one", "two", "three", "four"]);
    await as(right).forget({ id });
    expect(await as(right).get({ id: (await as(right).restore({ id })).id })).toMatchObject({ text: "four" });
  });

  test("appends are read in the order in which they were made, and a rewrite dates the document anew", async () => {
    const { right, inTurn } = await fleet();
    const path = "inbox.md";
    await offline(right, "lead").stateWrite({ path, text: "start", open: true });
    await inTurn(["a", "b", "c", "d"].map((text) => (node) => offline(node, "lead").stateAppend({ path, text })));
    expect((await documentAt(right, path)).text).toBe("start\na\nb\nc\nd");
    await rewrite(right, "lead", path, "tidy");
    expect(Math.abs(Date.parse((await documentAt(right, path)).updatedAt) - Date.now())).toBeLessThan(DAY_MS);
  });

  test("what it wrote is not the newest for ever, on any page", async () => {
    const { right, wrong } = await fleet();
    for (const text of ["wrong 1", "wrong 2"]) await offline(wrong, "ann").remember({ text });
    await offline(wrong, "ann").decide({ decision: "wrong", rationale: "r" });
    await as(wrong).sync();
    await as(right).remember({ text: "right" });
    await as(right).remember({ text: "planned", at: "2200-01-01" });
    await as(right).decide({ decision: "right", rationale: "r" });
    const listed = [];
    for (let after: string | undefined; after !== null; ) {
      const { results, next } = await as(right).list({ limit: 1, after });
      listed.push(...results.map(({ text }) => text));
      after = next;
    }
    expect(listed).toEqual(["planned", "right", "wrong 2", "wrong 1"]);
    expect((await as(right).decisions()).results.map(({ decision }) => decision)).toEqual(["right", "wrong"]);
    expect((await as(right).brief()).text).toMatch(/ right\b.*wrong 2/s);
  });
});
