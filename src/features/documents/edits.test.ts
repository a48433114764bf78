import { describe, expect, it } from "vitest";
import { as, digests, testNode } from "../../../test/support/nodes.js";
import { documentAt, offline, opsNode, pairOf, refusal, rewrite } from "../../../test/support/state.js";
import { LIMITS } from "../../limits.js";
import { recordLoops } from "../../workflows/preflight/open-loops.js";
import { recordArtifacts } from "../../workflows/preflight/workspace.js";

const NOW = "active/now.md";
const INBOX = "active/inbox.md";
const reader = (node) => ({ ...node.parts, workspace: "ops" });
const loops = (node, agent) => recordLoops(reader(node), agent, 0).map(({ kind, ref }) => `${kind} ${ref}`);

describe("init", () => {
  it("makes the ops template, and leaves it alone when run again", async () => {
    const node = await opsNode();
    const { documents } = await as(node).stateList();
    expect(
      Object.fromEntries(documents.map(({ path, owner, open }) => [path, open ? `${owner}, open` : owner])),
    ).toEqual({
      "active/now.md": "pm",
      "active/blockers.md": "pm",
      "active/priorities.md": "strategist",
      "active/risks.md": "sentinel",
      "active/improvements.md": "improver",
      "active/inbox.md": "router, open",
      "active/coherence-metrics.md": "evaluator",
    });
    await rewrite(node, "pm", NOW, "busy");
    await offline(node, "lead").workspaceSet({ name: "ops", deciders: [] });
    const before = await digests(node);
    const again = await as(node).stateInit({ governor: "Lead", template: "ops" });
    expect(again).toMatchObject({ created: false, deciders: [] });
    expect(await digests(node)).toEqual(before);
  });

  it("lets only the governor change the settings", async () => {
    const node = await opsNode();
    expect(await refusal(as(node).stateInit({ governor: "builder" }))).toMatchObject({ code: "not_owner" });
    expect(await refusal(as(node).workspaceSet({ name: "ops", governor: "builder" }))).toMatchObject({
      code: "not_owner",
    });
    const { results } = await offline(node, "lead").workspaceSet({ name: "ops", governor: "Chief" });
    expect(results).toMatchObject([{ governor: "chief", deciders: ["architect"] }]);
  });

  it("does not let a token take other agents' documents by naming a first governor", async () => {
    const node = testNode();
    await offline(node, "pm").stateWrite({ path: "a.md", text: "mine" });
    const token = as(node, { scope: { workspaces: ["ops"] } });
    expect(await refusal(token.stateInit({ governor: "builder" }))).toMatchObject({ code: "forbidden" });
  });

  it("is no conflict on two nodes at once, and the earlier governor holds if they differ", async () => {
    const { hub, edge, meet } = await pairOf(testNode());
    await offline(hub, "a").stateInit({ governor: "first", template: "ops" });
    await offline(edge, "b").stateInit({ governor: "second", template: "ops" });
    await meet();
    const { documents, governor } = await as(edge).stateList();
    expect(documents.flatMap(({ conflicts }) => conflicts)).toEqual([]);
    expect(governor).toBe("first");
    expect(loops(edge, "first")).toEqual(["conflict ops"]);

    await offline(edge, "first").workspaceSet({ name: "ops", governor: "first" });
    await rewrite(edge, "pm", NOW, "replaces both equal heads");
    expect((await as(edge).workspaceList()).results).toMatchObject([{ conflicts: 0 }]);
  });
});

describe("a write", () => {
  it("by another agent changes nothing, and says to propose", async () => {
    const node = await opsNode();
    const before = await digests(node);
    const error = await refusal(rewrite(node, "builder", NOW, "mine"));
    expect(error).toMatchObject({ code: "not_owner", owner: "pm" });
    expect(error.hint).toContain("state propose active/now.md");
    expect(error.toolHint).not.toContain("fleetmem");
    expect(await digests(node)).toEqual(before);
    await rewrite(node, "lead", NOW, "the governor may");
    expect(await documentAt(node, NOW)).toMatchObject({ owner: "pm", updatedBy: "lead" });
  });

  it("on a stale or missing base changes nothing, and returns the current text", async () => {
    const node = await opsNode();
    const { version: base } = await documentAt(node, NOW);
    const { version } = await offline(node, "pm").stateWrite({ path: NOW, text: "one", base: base.slice(0, 12) });
    for (const stale of [base, undefined, version.slice(0, 2)]) {
      const error = await refusal(offline(node, "pm").stateWrite({ path: NOW, text: "two", base: stale }));
      expect(error).toMatchObject({ code: "stale_base", version, text: "one" });
    }
    expect(await documentAt(node, NOW)).toMatchObject({ version, text: "one" });
  });

  it("lets one of twenty writers on one base through", async () => {
    const node = await opsNode();
    const { version: base } = await documentAt(node, NOW);
    const writes = Array.from({ length: 20 }, (_, n) =>
      offline(node, "pm").stateWrite({ path: NOW, text: `${n}`, base }),
    );
    expect((await Promise.allSettled(writes)).filter(({ status }) => status === "fulfilled")).toHaveLength(1);
  });

  it("catches up before it refuses a base that was read elsewhere", async () => {
    const { hub, edge } = await pairOf(await opsNode());
    const { version: base } = await rewrite(hub, "pm", NOW, "on the hub");
    expect(await as(edge, { agent: "pm" }).stateWrite({ path: NOW, text: "next", base })).toMatchObject({ copies: 2 });
  });

  it.each(["../a.md", "a/../../b.md", "/etc/passwd", "C:/a.md", "a\\b.md", "a//b.md", "a/", "", ".git/config", "a\nb"])(
    "refuses the path %j",
    async (path) => {
      expect(await refusal(as(testNode()).stateWrite({ path, text: "x" }))).toMatchObject({ code: "invalid_input" });
    },
  );

  it("refuses a path that differs from another only in letter case, and suggests near paths", async () => {
    const node = await opsNode();
    expect((await refusal(as(node).stateWrite({ path: "Active/NOW.md", text: "x" }))).hint).toContain(NOW);
    expect((await refusal(as(node).stateAppend({ path: "inbox", text: "x" }))).message).toContain(INBOX);
  });

  it("refuses credentials and oversized text", async () => {
    const writer = as(testNode());
    const secret = `-----BEGIN PRIVATE KEY-----\n${"QUJD".repeat(20)}\n-----END PRIVATE KEY-----`;
    expect(await refusal(writer.stateWrite({ path: "a.md", text: secret }))).toMatchObject({ code: "secret_detected" });
    await writer.stateWrite({ path: "a.md", text: "x".repeat(LIMITS.documentTextBytes) });
    expect(await refusal(writer.stateAppend({ path: "a.md", text: "y" }))).toMatchObject({ code: "too_large" });
  });
});

describe("appends", () => {
  it("are for anyone on an open document, and for the owner on others", async () => {
    const node = await opsNode();
    await as(node).stateAppend({ path: INBOX, text: "- a" });
    await offline(node, "pm").stateAppend({ path: NOW, text: "- b" });
    expect(await refusal(as(node).stateAppend({ path: NOW, text: "- c" }))).toMatchObject({ code: "not_owner" });
    expect(await refusal(rewrite(node, "builder", INBOX, ""))).toMatchObject({ code: "not_owner" });
  });

  it("change the version, which is the same in every read", async () => {
    const node = await opsNode();
    const { version: base, id } = await documentAt(node, INBOX);
    const { version } = await as(node).stateAppend({ path: INBOX, text: "- zeppelin" });
    const seen = [
      await documentAt(node, INBOX),
      await as(node).get({ id }),
      (await as(node).list({ kind: "document", about: INBOX })).results[0],
      (await as(node).recall({ query: "zeppelin" })).results[0],
    ];
    expect(seen.map((read) => read.version)).toEqual([version, version, version, version]);
    const unseen = offline(node, "router").stateWrite({ path: INBOX, text: "", base });
    expect(await refusal(unseen)).toMatchObject({ code: "stale_base", version });
  });

  it("merge across nodes, and outlive a write or a delete that did not see them", async () => {
    const { hub, edge, meet } = await pairOf(await opsNode());
    await as(hub).stateAppend({ path: INBOX, text: "- seen" });
    await rewrite(hub, "router", INBOX, "# Empty");
    await offline(edge, "runtime").stateAppend({ path: INBOX, text: "- unseen" });
    await meet();
    expect(await documentAt(hub, INBOX)).toMatchObject({ text: "# Empty\n- unseen", conflicts: [] });

    await offline(hub, "router").stateDelete({ path: INBOX });
    await offline(edge, "runtime").stateAppend({ path: INBOX, text: "- late" });
    await meet();
    expect(await documentAt(hub, INBOX)).toMatchObject({ text: "- late", owner: "router", open: true });
    expect(await documentAt(edge, INBOX)).toEqual(await documentAt(hub, INBOX));
  });
});

describe("a conflict", () => {
  async function conflicted() {
    const pair = await pairOf(await opsNode());
    await rewrite(pair.hub, "pm", NOW, "same\nfrom the hub\n");
    await rewrite(pair.edge, "pm", NOW, "same\nfrom the edge\n", { owner: "usurper" });
    await pair.meet();
    return pair;
  }

  it("keeps both sides, shows a diff, and keeps the common ancestor's owner", async () => {
    const { hub, edge } = await conflicted();
    const document = await documentAt(hub, NOW);
    expect(document).toMatchObject({ text: "same\nfrom the edge\n", owner: "pm" });
    expect(document.conflicts).toMatchObject([{ text: "same\nfrom the hub\n" }]);
    expect(document.conflicts[0].diff).toContain(" same\n-from the edge\n+from the hub\n");
    expect(await documentAt(edge, NOW)).toEqual(document);
    expect(await refusal(rewrite(hub, "usurper", NOW, "mine"))).toMatchObject({ code: "not_owner" });
  });

  it("outlasts writes, and ends only when the governor resolves it", async () => {
    const { hub } = await conflicted();
    const pm = offline(hub, "pm");
    await rewrite(hub, "pm", NOW, "work goes on");
    expect((await documentAt(hub, NOW)).conflicts).toHaveLength(1);
    expect([loops(hub, "pm"), loops(hub, "lead")]).toEqual([[], [`conflict ${NOW}`]]);
    expect(await refusal(pm.stateResolve({ path: NOW, text: "x" }))).toMatchObject({ code: "not_owner" });
    expect(await refusal(pm.stateDelete({ path: NOW }))).toMatchObject({ code: "not_owner" });
    expect(await refusal(pm.stateTransfer({ path: NOW, owner: "x" }))).toMatchObject({ code: "invalid_input" });

    const lead = offline(hub, "lead");
    expect(await refusal(lead.stateResolve({ path: NOW, text: "x", base: "abcd" }))).toMatchObject({
      code: "stale_base",
    });
    const resolved = await lead.stateResolve({ path: NOW, text: "merged" });
    expect(await documentAt(hub, NOW)).toMatchObject({ text: "merged", owner: "pm", conflicts: [] });
    expect(await lead.stateResolve({ path: NOW, text: "merged" })).toEqual({ ...resolved, created: false });
    expect(await refusal(lead.stateResolve({ path: NOW, text: "other" }))).toMatchObject({ code: "invalid_input" });
  });

  it("between two roots belongs to the earlier one's owner, who resolves it where there is no governor", async () => {
    const { hub, edge, meet } = await pairOf(testNode());
    await offline(hub, "early").stateWrite({ path: "a.md", text: "one" });
    await offline(edge, "late").stateWrite({ path: "a.md", text: "two" });
    await meet();
    expect(await documentAt(edge, "a.md")).toMatchObject({ text: "two", owner: "early" });
    await offline(edge, "early").stateResolve({ path: "a.md", text: "both" });
    expect(await documentAt(edge, "a.md")).toMatchObject({ owner: "early", conflicts: [] });
  });

  it("between a delete and a write shows the write", async () => {
    const { hub, edge, meet } = await pairOf(await opsNode());
    await rewrite(edge, "pm", NOW, "still needed");
    await offline(hub, "pm").stateDelete({ path: NOW });
    await meet();
    expect(await documentAt(hub, NOW)).toMatchObject({ text: "still needed", conflicts: [{ deleted: true }] });
  });
});

describe("transfer, delete and history", () => {
  it("hands a document over with its text, and frees its path once deleted", async () => {
    const node = await opsNode();
    await as(node).stateAppend({ path: INBOX, text: "- kept" });
    const { text } = await documentAt(node, INBOX);
    const { version: base } = await offline(node, "router").stateTransfer({ path: INBOX, owner: "PM" });
    expect(await documentAt(node, INBOX)).toMatchObject({ text, owner: "pm", open: true });
    expect(await refusal(offline(node, "router").stateDelete({ path: INBOX }))).toMatchObject({ code: "not_owner" });

    await offline(node, "pm").stateDelete({ path: INBOX });
    expect(await refusal(documentAt(node, INBOX))).toMatchObject({ code: "not_found" });
    expect(await refusal(as(node).stateWrite({ path: INBOX, text: "x", base }))).toMatchObject({ code: "stale_base" });
    await as(node).stateWrite({ path: INBOX, text: "anew" });
    expect(await documentAt(node, INBOX)).toMatchObject({ text: "anew", owner: "builder", open: false });
    const { versions } = await as(node).stateHistory({ path: INBOX });
    expect(versions.map(({ action, owner }) => `${action} ${owner}`)).toEqual([
      "put router",
      "append router",
      "put pm",
      "forget pm",
      "put builder",
    ]);
    expect(recordArtifacts(reader(node), "builder")).toMatchObject([{ ref: INBOX }]);
  });

  it("keeps what is written after a purge", async () => {
    const node = testNode();
    const { id } = await as(node).stateWrite({ path: "a.md", text: "leaked" });
    await as(node).forget({ id, purge: true });
    await as(node).stateWrite({ path: "a.md", text: "one" });
    await rewrite(node, "builder", "a.md", "two");
    await as(node).stateAppend({ path: "a.md", text: "three" });
    await as(node).stateTransfer({ path: "a.md", owner: "pm" });
    expect(await documentAt(node, "a.md")).toMatchObject({ text: "two\nthree" });
  });

  it("lists in pages, and by prefix and owner", async () => {
    const reader = as(await opsNode());
    const first = await reader.stateList({ limit: 4 });
    const rest = await reader.stateList({ limit: 4, after: first.next });
    expect([...first.documents, ...rest.documents]).toEqual((await reader.stateList()).documents);
    expect(rest.next).toBeNull();
    expect((await reader.stateList({ owner: "PM", prefix: "active/n" })).documents).toMatchObject([{ path: NOW }]);
  });
});

describe.each([undefined, "k"])("the same call again, with the key %s", (key) => {
  it.each([
    ["stateWrite", { path: "new.md", text: "x", owner: "other" }],
    ["stateWrite", { path: NOW, text: "x", base: true }],
    ["stateAppend", { path: NOW, text: "x" }],
    ["statePropose", { path: "active/risks.md", text: "x" }],
    ["stateTransfer", { path: NOW, owner: "other" }],
    ["stateDelete", { path: NOW }],
  ])("%s %j writes nothing and returns the first result", async (name, given) => {
    const node = await opsNode();
    const input = { ...given, key, ...(given.base && { base: (await documentAt(node, NOW)).version }) };
    const first = await offline(node, "pm")[name](input);
    // Its version must not come to stand for an append that it never saw.
    if (name !== "stateDelete") await offline(node, "lead").stateAppend({ path: given.path, text: "later" });
    const before = await digests(node);
    expect(await offline(node, "pm")[name](input)).toEqual({ ...first, created: false });
    expect(await digests(node)).toEqual(before);
  });
});

it("refuses a key that was used for another request, and repeats a line under a new key", async () => {
  const node = await opsNode();
  await as(node).stateAppend({ path: INBOX, text: "tick", key: "1" });
  await as(node).stateAppend({ path: INBOX, text: "tick", key: "2" });
  expect(await refusal(as(node).stateAppend({ path: INBOX, text: "tock", key: "2" }))).toMatchObject({
    code: "key_reused",
  });
  expect((await documentAt(node, INBOX)).text).toMatch(/tick\ntick$/);
});
