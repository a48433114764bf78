import { describe, expect, test } from "vitest";
import { as, failure, movableClock, testNode } from "../../../../test/support/nodes.js";
import { systemClock } from "../../../environment.js";

const texts = (page) => page.results.map((memory) => memory.text);

describe("remember", () => {
  test("stores every field, folding agent and workspace but not the subject", async () => {
    const node = testNode();
    const input = {
      text: "Deploys need the VPN.",
      subject: "Staging",
      tags: "net, vpn",
      meta: { ticket: 7 },
      pin: true,
      at: "2026-03-14T09:30:00+01:00",
    };
    const { id } = await as(node, { agent: "Builder", workspace: "OPS" }).remember(input);
    expect(await as(node).get({ id: id.slice(0, 8) })).toMatchObject({
      ...{
        id,
        kind: "memory",
        agent: "builder",
        workspace: "ops",
        session: "run-1",
        subject: "Staging",
        tags: ["net", "vpn"],
      },
      ...{ meta: { ticket: 7 }, pinned: true, at: "2026-03-14T08:30:00.000Z", conflicts: [] },
      freshness: { lastSyncAt: null, stalenessSec: 0, pending: 0, needsReseed: false },
    });
  });

  test("one error lists all the identity that is missing", async () => {
    const error = await failure(
      as(testNode(), { agent: "default", session: " ", subject: undefined }).remember({ text: "x" }),
    );
    expect(error).toMatchObject({ code: "identity_required", missing: ["agent", "session", "subject"] });
  });

  test("without a key, only the same text, agent, session and subject is a repeat", async () => {
    const node = testNode();
    const first = await as(node).remember({ text: "x" });
    expect(await as(node).remember({ text: "x" })).toEqual({ ...first, created: false });
    for (const caller of [{ agent: "other" }, { session: "run-2" }, { subject: "prod" }]) {
      expect(await as(node, caller).remember({ text: "x" })).toMatchObject({ created: true });
    }
    await as(node).forget({ id: first.id });
    expect(await as(node).remember({ text: "x" })).toMatchObject({ created: true });
  });

  test("a key returns the first result, whatever the session, and refuses another request", async () => {
    const node = testNode();
    const first = await as(node).remember({ text: "x", key: "k", meta: { a: 1, b: 2 } });
    await as(node).revise({ id: first.id, text: "y" });
    expect(await as(node, { session: "run-2" }).remember({ text: "x", key: "k", meta: { b: 2, a: 1 } })).toEqual({
      ...first,
      created: false,
    });
    for (const change of [{ text: "y" }, { subject: "prod" }, { at: "2020-01-01" }, { tags: ["t"] }]) {
      expect(await failure(as(node).remember({ text: "x", key: "k", meta: { a: 1, b: 2 }, ...change }))).toMatchObject({
        code: "key_reused",
      });
    }
    await as(node).forget({ id: first.id });
    expect(await failure(as(node).remember({ text: "x", key: "k", meta: { a: 1, b: 2 } }))).toMatchObject({
      code: "key_reused",
    });
  });

  test.each([
    [{ text: " " }, "invalid_input", '"text" is empty'],
    [{}, "invalid_input", '"text" is required'],
    [{ text: "x", colour: "red" }, "invalid_input", 'no field "colour"'],
    [{ text: "x", at: "01/02/2026" }, "invalid_input", '"at" must be a time'],
    [{ text: "x", meta: [1] }, "invalid_input", "JSON object"],
    [{ text: "é".repeat(40_000) }, "too_large", "65536 bytes"],
    [{ text: "x", meta: `${'{"a":'.repeat(5000)}1${"}".repeat(5000)}` }, "too_large", "nested"],
    [{ text: "x", tags: [`gh${"p"}_${"a1".repeat(18)}`] }, "secret_detected", "GitHub token"],
  ])("refuses bad input %#", async (input, code, cause) => {
    const node = testNode();
    expect(await failure(as(node).remember(input))).toMatchObject({ code, message: expect.stringContaining(cause) });
    expect((await as(node).list()).total).toBe(0);
  });
});

describe("revise, forget and restore", () => {
  test("a revision keeps the rest, the history and the author, and can be retried", async () => {
    const node = testNode();
    const { id, version } = await as(node).remember({ text: "one", tags: ["t"] });
    const revised = await as(node, { agent: "editor" }).revise({ id, text: "two", base: version });
    expect(await as(node, { agent: "editor" }).revise({ id, text: "two", base: version })).toEqual({
      ...revised,
      created: false,
    });
    expect(await as(node).get({ id })).toMatchObject({
      text: "two",
      tags: ["t"],
      agent: "builder",
      updatedBy: "editor",
    });
    expect((await as(node).history({ id })).versions).toMatchObject([
      { text: "one", current: false },
      { text: "two", current: true },
    ]);
    expect(await failure(as(node).revise({ id, text: "three", base: version }))).toMatchObject({
      code: "stale_base",
      version: revised.version,
      text: "two",
    });
  });

  test("a forgotten memory stays forgotten, and restoring makes one new memory", async () => {
    const agent = as(testNode());
    const { id } = await agent.remember({ text: "one" });
    await agent.forget({ id });
    expect(await agent.forget({ id })).toMatchObject({ id });
    expect(await failure(agent.revise({ id, text: "two" }))).toMatchObject({ code: "not_found" });

    const restored = await agent.restore({ id });
    expect(await agent.restore({ id })).toMatchObject({ id: restored.id, created: false });
    expect((await agent.list()).results).toMatchObject([{ id: restored.id, text: "one" }]);
    expect(await failure(agent.get({ id }))).toMatchObject({
      code: "not_found",
      message: expect.stringContaining("forgotten"),
    });
  });

  test("an expired memory leaves every read, and can be renewed", async () => {
    const clock = movableClock(systemClock);
    const agent = as(testNode({ clock }));
    const { id } = await agent.remember({ text: "on call", expires: "1h" });
    clock.move(3_600_001);
    expect(await agent.list()).toMatchObject({ results: [], total: 0 });
    expect(await failure(agent.get({ id }))).toMatchObject({ message: expect.stringContaining("expired") });
    await agent.revise({ id, text: "on call", expires: "1h" });
    expect((await agent.list()).total).toBe(1);
  });
});

describe("list", () => {
  test("pages newest first, without a gap or a repeat, while memories are forgotten", async () => {
    const agent = as(testNode());
    for (let n = 0; n < 7; n++) await agent.remember({ text: `m${n}`, at: "2026-01-01" });
    const first = await agent.list({ limit: 3 });
    await agent.forget({ id: first.results[2].id });
    const second = await agent.list({ limit: "4", after: first.next });
    expect([texts(first), first.total, texts(second), second.next]).toEqual([
      ["m6", "m5", "m4"],
      7,
      ["m3", "m2", "m1", "m0"],
      null,
    ]);
  });

  test("filters by subject, agent, tags and time; identity filters nothing", async () => {
    const node = testNode();
    await as(node).remember({ text: "a", tags: ["x", "y"], at: "2026-01-01T12:00Z" });
    await as(node, { agent: "other", subject: "prod" }).remember({ text: "b", tags: ["x"], at: "2026-02-01" });
    const found = async (filters) => texts(await as(node).list(filters));
    expect(await found({})).toEqual(["b", "a"]);
    expect(await found({ about: "prod" })).toEqual(["b"]);
    expect(await found({ by: "OTHER" })).toEqual(["b"]);
    expect(await found({ tag: ["x", "y"] })).toEqual(["a"]);
    expect(await found({ until: "2026-01-01" })).toEqual(["a"]);
    expect(await found({ since: "2026-01-02", about: null, tag: "" })).toEqual(["b"]);
    expect(await failure(as(node).list({ subject: "prod" }))).toMatchObject({
      hint: expect.stringContaining("--about"),
    });
  });

  test("an empty workspace says so, and names near matches that the caller may see", async () => {
    const node = testNode();
    for (const workspace of ["payments", "payments-eu", "hr"]) await as(node, { workspace }).remember({ text: "x" });
    expect((await as(node, { workspace: "paymnets" }).list()).notice).toMatch(/no records.*Did you mean "payments"\?/);
    expect(
      (await as(node, { workspace: "paymnets", scope: { workspaces: ["paymnets"] } }).list()).notice,
    ).not.toContain("Did you mean");
  });
});
