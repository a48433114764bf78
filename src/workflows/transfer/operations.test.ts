import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { describe, expect, it, onTestFinished } from "vitest";
import { as, BUILDER, digests, joined, listen, tempDir, testNode } from "../../../test/support/nodes.js";
import { open } from "../../index.js";
import { LIMITS } from "../../limits.js";
import { exportTo, pagesOf } from "./export.js";
import { importFrom } from "./import.js";

const fixture = (name) => join("test/fixtures/import", name);
const stream = (...records) => Readable.from(records.map((record) => `${JSON.stringify(record)}\n`));
const numbered = (count) => Array.from({ length: count }, (_, n) => ({ text: `Fact ${n}` }));

function importInto(node, source, identity = BUILDER) {
  return importFrom(source, { identity }, (records, local) => node.call("import", { records }, { ...identity, local }));
}

const pagesFrom = (node, input = {}) => pagesOf((after) => as(node).export({ ...input, after }));

async function exported(node, input) {
  const records = [];
  for await (const page of pagesFrom(node, input)) records.push(...page);
  return records;
}

describe("import", () => {
  it.each([
    ["memories.jsonl", ["workspace"]],
    ["server-memory.jsonl", ["agent", "workspace", "session"]],
    ["mem0-python.json", ["agent", "workspace"]],
    ["ai-memory.json", ["session"]],
    ["basic-memory", ["agent", "workspace"]],
  ])("asks %s only for the identity that it lacks", async (name, missing) => {
    const node = testNode();
    await expect(importInto(node, fixture(name), {})).rejects.toMatchObject({ code: "identity_required", missing });
    const identity = Object.fromEntries(missing.map((field) => [field, BUILDER[field]]));
    const { imported } = await importInto(node, fixture(name), identity);
    expect(imported).toBeGreaterThan(1);
    expect(await importInto(node, fixture(name), identity)).toMatchObject({ imported: 0, unchanged: imported });
  });

  it("adds nothing twice and revives nothing, even from another session", async () => {
    const node = testNode();
    const file = () => stream({ text: "same" }, { text: "same" }, { text: "gone" }, { text: "edited", key: "k" });
    expect(await importInto(node, file())).toMatchObject({ imported: 4 });
    const [, , gone, edited] = await exported(node);
    await as(node).forget({ id: gone.id });
    await as(node).revise({ id: edited.id, text: "better" });
    expect(await importInto(node, file(), { ...BUILDER, session: "later" })).toMatchObject({
      imported: 0,
      unchanged: 4,
    });
    expect((await exported(node)).map((record) => record.text)).toEqual(["same", "same", "better"]);
  });

  it("holds each line to the rules of any write, and names it across batches", async () => {
    const bad = [
      { text: `ghp_${"a".repeat(36)}` },
      { text: "x", subject: "default" },
      { text: "x".repeat(LIMITS.memoryTextBytes + 1) },
      { text: 7 },
      { text: "other", key: "k" },
    ];
    const good = [{ text: "first", key: "k" }, ...numbered(LIMITS.importBatchRecords)];
    const result = await importInto(testNode(), stream(...good, ...bad));
    expect(result.imported).toBe(good.length);
    expect(result.skipped).toEqual(
      ["GitHub token", "placeholder", "over 65536 bytes", "must be a string", "key already names"].map((reason, n) => ({
        line: good.length + n + 1,
        reason: expect.stringContaining(reason),
      })),
    );
  });

  it("keeps the file's order within a session, whoever wrote each line", async () => {
    const node = testNode();
    const records = numbered(300).map((record, n) => ({ ...record, agent: `agent-${n % 2}` }));
    await importInto(node, stream(...records));
    expect(await exported(node, { limit: 7 })).toMatchObject(records);
  });

  it("writes nothing in a dry run", async () => {
    const node = testNode();
    expect(await as(node).import({ records: numbered(2), dryRun: true })).toMatchObject({ imported: 2 });
    expect(await digests(node)).toEqual({});
  });

  it("keeps a token to its agent, workspaces and subject, and takes no path", async () => {
    const node = testNode();
    const { id } = await as(node).remember({ text: "Someone else's", subject: "customer-2" });
    const token = as(node, { subject: undefined, scope: { workspaces: ["ops"], about: "customer-1" } });
    const { imported, skipped } = await token.import({
      records: [
        { kind: "memory", id, text: "Mine" },
        { text: "x", agent: "other" },
        { text: "x", workspace: "other" },
        { text: "x", subject: "customer-2" },
        { kind: "memory", id, text: "x", updatedBy: "other" },
        { kind: "document", path: "a.md", text: "x" },
      ],
    });
    expect([imported, ...skipped.map((skip) => skip.code)]).toEqual([1, ...Array(5).fill("forbidden")]);
    expect((await token.export()).records).toMatchObject([{ text: "Mine" }]);
    await expect(token.import({ path: fixture("memories.jsonl") })).rejects.toMatchObject({ code: "invalid_input" });
  });

  it("skips what the grant does not cover, so that the rest can sync", async () => {
    const hub = testNode();
    await listen(hub);
    const edge = await joined(hub, "edge", { agents: ["builder"] });
    const result = await importInto(edge, stream({ text: "a" }, { text: "b", agent: "other" }));
    expect(result).toMatchObject({ imported: 1, skipped: [{ line: 2, reason: expect.stringContaining("grant") }] });
    await as(edge).sync();
    expect(await digests(hub)).toEqual(await digests(edge));
  });

  it("saves the whole file when a quorum is missed, and then says so", async () => {
    const hub = testNode();
    const { url, stop } = await listen(hub);
    const edge = await joined(hub, "edge");
    await as(edge).configSet({ key: "quorum.peers", value: url });
    await as(edge).configSet({ key: "quorum.writes", value: "2" });
    await stop();
    const count = LIMITS.importBatchRecords + 1;
    await expect(importInto(edge, stream(...numbered(count)))).rejects.toMatchObject({
      code: "quorum_not_met",
      imported: count,
    });
  });

  it("is in the library, for files and for records", async () => {
    const node = await open({ home: tempDir(), worker: false });
    onTestFinished(() => node.close());
    const builder = node.as(BUILDER);
    expect(await builder.importFile(fixture("memories.csv"))).toMatchObject({ imported: 3, workspaces: ["ops"] });
    expect(await builder.import({ records: [{ text: "One more" }] })).toMatchObject({ imported: 1 });
    expect((await builder.recall({ query: "vpn" })).results).toMatchObject([{ tags: ["deploy", "network"] }]);
  });
});

describe("export, then import into a new home", () => {
  async function lived() {
    const hub = testNode();
    await listen(hub);
    const edge = await joined(hub, "edge");
    const builder = as(hub);
    await builder.remember({
      text: " Two\r\nlines ",
      tags: ["a"],
      meta: { n: [1] },
      pin: true,
      expires: "9d",
      at: "2020-01-02",
    });
    await builder.forget({ id: (await builder.remember({ text: "Forgotten" })).id });
    const { id } = await builder.remember({ text: "Contested", subject: "../../etc" });
    const old = await builder.decide({
      decision: "Use Redis",
      rationale: "Fast",
      alternatives: ["SQS, maybe", "None"],
    });
    await builder.decide({ decision: "Use NATS", rationale: "Simpler", supersedes: [old.id] });
    const { version: base } = await builder.stateWrite({ path: "plan.md", text: "# Plan\n" });
    await builder.stateWrite({ path: "inbox.md", text: "", owner: "router", open: true });
    await as(hub, { agent: "early" }).statePropose({ path: "inbox.md", text: "Stale" });
    await as(hub, { agent: "visitor" }).stateAppend({ path: "inbox.md", text: "- a note" });
    await as(hub, { agent: "late" }).statePropose({ path: "inbox.md", text: "Current", reason: "Shorter" });
    await builder.workspaceSet({ name: "ops", governor: "chief", deciders: ["architect"] });
    await as(edge).sync();
    await as(hub, { local: true }).stateWrite({ path: "plan.md", text: "Here", base });
    await as(edge, { agent: "chief", local: true }).stateWrite({ path: "plan.md", text: "There", base });
    await as(hub, { agent: "left" }).revise({ id, text: "Left" });
    await as(edge, { agent: "right", local: true }).revise({ id, text: "Right" });
    await as(edge).sync();
    return hub;
  }

  /** What reads show, less the versions and the times of writing, which are new. */
  async function shown(node) {
    const reader = as(node, { local: true });
    const { documents, proposals } = await reader.stateList();
    const seen = {
      memories: (await reader.list({ kind: "memory" })).results,
      documents: (await reader.stateRead({ paths: documents.map(({ path }) => path) })).documents,
      proposals: proposals.map(({ at, ...proposal }) => proposal),
      decisions: (await reader.decisions()).results,
      workspaces: (await reader.workspaceList()).results,
    };
    const timeless = (name, value) => {
      if (name === "conflicts" && Array.isArray(value)) return value.map(({ text, agent }) => ({ text, agent }));
      return ["version", "base", "updatedAt", "digest"].includes(name) ? undefined : value;
    };
    return JSON.parse(JSON.stringify(seen, timeless));
  }

  it.each([
    ["jsonl", "ops.jsonl"],
    ["markdown", "ops.md"],
    ["markdown", "ops"],
  ])("loses nothing: %s to %s", async (format, name) => {
    const [first, second, path] = [await lived(), testNode(), join(tempDir(), name)];
    const count = await exportTo(path, pagesFrom(first, { limit: 2 }), format);
    expect(await importInto(second, path, {})).toMatchObject({ imported: count, skipped: [] });
    expect(await exported(second)).toEqual(await exported(first));
    expect(await shown(second)).toEqual(await shown(first));
    expect(await shown(second)).toMatchObject({
      proposals: [{ stale: true }, { stale: false }],
      decisions: [{ label: "DEC-002" }, { supersededByLabel: "DEC-002" }],
      workspaces: [{ memories: 2, conflicts: 2 }],
    });
    for (const node of [first, second]) {
      expect(await importInto(node, path, {})).toMatchObject({ imported: 0, unchanged: count });
    }
  });

  it("keeps a local workspace off the fleet", async () => {
    const [first, hub] = [testNode(), testNode()];
    await as(first).workspaceSet({ name: "ops", local: true });
    await as(first).remember({ text: "Private" });
    await listen(hub);
    const edge = await joined(hub, "edge");
    await as(edge).import({ records: await exported(first) });
    await as(edge).sync();
    expect([Object.keys(await digests(edge)), await digests(hub)]).toEqual([["ops"], {}]);
  });

  it("overwrites no document, and gives a token no rights that it lacks", async () => {
    const node = await lived();
    const { skipped } = await as(node, { scope: { workspaces: null } }).import({
      records: [
        { kind: "document", path: "plan.md", text: "Mine now" },
        { kind: "document", path: "PLAN.md", text: "A twin" },
        { kind: "document", path: "../outside.md", text: "x" },
        { kind: "decision", id: "a".repeat(32), number: 9, decision: "x", rationale: "y", at: "2026-01-01" },
        { kind: "workspace", workspace: "other", governor: "builder" },
      ],
    });
    expect(skipped.map(({ code }) => code)).toEqual([
      "key_reused",
      "invalid_input",
      "invalid_input",
      "not_owner",
      "forbidden",
    ]);
  });

  it("never harms an earlier export", async () => {
    const folder = tempDir();
    const path = join(folder, "ops.jsonl");
    writeFileSync(path, "earlier");
    await expect(exportTo(path, pagesFrom(testNode(), { since: "whenever" }), "jsonl")).rejects.toThrow("since");
    await expect(exportTo(folder, pagesFrom(testNode()), "markdown")).rejects.toThrow("not empty");
    expect([readdirSync(folder), readFileSync(path, "utf8")]).toEqual([["ops.jsonl"], "earlier"]);
  });
});
