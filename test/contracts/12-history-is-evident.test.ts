import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tamper } from "../support/disk.js";
import { as, joined, listen, testNode } from "../support/nodes.js";
import { run, tempDir, testHome } from "../support/processes.js";

// Incident: nobody can say who changed the priorities.

async function fleetWithChangedPriorities() {
  const hub = testNode();
  await listen(hub);
  const edge = await joined(hub, "laptop");
  const { id } = await as(hub, { agent: "strategist" }).remember({
    text: "Ship the importer first.",
    subject: "priorities",
  });
  await as(edge).sync();
  await as(edge, { agent: "intern" }).revise({ id, text: "Ship the redesign first." });
  return { hub, edge };
}

async function bundleOf(node) {
  return (await as(node).audit({ bundle: join(tempDir(), "audit.jsonl") })).bundle.file;
}

const LAST = "seq = (SELECT max(seq) FROM frames)";

test("the audit says who changed the priorities, and a machine with no home can check it", async () => {
  const { hub } = await fleetWithChangedPriorities();
  const file = join(tempDir(), "audit.jsonl");
  const { entries } = await testHome({}, hub.parts.home.dir).json("audit", "--about", "priorities", "--bundle", file);
  expect(entries).toMatchObject([{ agent: "intern", node: "laptop" }, { agent: "strategist" }]);

  const env = { HOME: tempDir() };
  const fleet = hub.parts.key.fingerprint;
  const verify = (...args) => run(["verify", "--bundle", file, "--json", ...args], { env });
  expect(await verify("--fleet", fleet)).toMatchObject({
    code: 0,
    json: { ok: true, problems: [], bundle: { fleet } },
  });
  expect(await verify("--fleet", "0".repeat(64))).toMatchObject({ code: 1, json: { ok: false } });
  writeFileSync(file, readFileSync(file, "utf8").split("\n").toSpliced(-4, 1).join("\n"));
  expect(await verify()).toMatchObject({ code: 1, json: { ok: false } });
  expect(readdirSync(env.HOME)).toEqual([]);
});

test.each([
  ["the text", "UPDATE bodies SET bytes = CAST(replace(bytes, 'redesign', 'importer') AS BLOB)", "fails its hash"],
  [
    "the author",
    `UPDATE frames SET bytes = CAST(replace(bytes, 'intern', 'nobody') AS BLOB) WHERE ${LAST}`,
    "was altered",
  ],
  [
    "the signature",
    `UPDATE frames SET bytes = CAST(substr(bytes, 1, length(bytes) - 9) || zeroblob(9) AS BLOB) WHERE ${LAST}`,
    "fails its signature",
  ],
  ["the envelope", `UPDATE frames SET bytes = x'00' WHERE ${LAST}`, "was altered"],
  ["the author shown", "UPDATE frames SET agent = 'nobody' WHERE agent = 'intern'", "as it was signed"],
  [
    "the order",
    "UPDATE frames SET position = -position WHERE seq > 2; UPDATE frames SET position = 3 + position WHERE seq > 2",
    "breaks the chain",
  ],
  ["a frame in the middle", "DELETE FROM frames WHERE agent = 'strategist'", "were removed"],
  ["the last frame", `DELETE FROM frames WHERE ${LAST}`, "ends at position"],
  ["a grant", "DELETE FROM bodies WHERE slot = 2 * 65536", "lost its grant"],
  [
    "the current text, removed",
    "DELETE FROM bodies WHERE slot = (SELECT max(slot) FROM bodies)",
    "not what its frames make it",
  ],
])("altering %s is detected offline", async (_, statements, finding) => {
  const { hub } = await fleetWithChangedPriorities();
  const offline = as(hub, { local: true });
  expect(await offline.verify()).toMatchObject({ ok: true, frames: 4 });
  tamper(hub.parts.store.file, statements);
  const { ok, problems } = await offline.verify();
  expect([ok, problems.map(({ message }) => message).join()]).toEqual([false, expect.stringContaining(finding)]);
});

test("history that was removed without a trace shows against an earlier bundle, and against a peer", async () => {
  const hub = testNode();
  await listen(hub);
  const first = await joined(hub, "laptop");
  await as(first).remember({ text: "Ship the importer first." });
  await first.close();
  const before = tempDir();
  cpSync(first.parts.home.dir, before, { recursive: true });
  const edge = testNode({ home: first.parts.home.dir });
  await as(edge, { agent: "intern" }).remember({ text: "Ship the redesign first." });
  const earlier = await bundleOf(edge);
  expect(await as(edge).verify({ against: earlier })).toMatchObject({ ok: true });
  await edge.close();

  const rolledBack = testNode({ home: before });
  const offline = as(rolledBack, { local: true });
  const later = (await offline.audit({ bundle: join(tempDir(), "later.jsonl") })).bundle.file;
  const removed = { ok: false, problems: [{ check: "removed", message: expect.stringContaining("by intern") }] };
  expect(await offline.verify()).toMatchObject({ ok: true });
  expect(await offline.verify({ against: earlier })).toMatchObject(removed);
  expect(await offline.verify({ bundle: earlier })).toMatchObject(removed);
  expect((await run(["verify", "--bundle", later, "--against", earlier, "--json"])).json).toMatchObject(removed);

  await as(rolledBack).sync();
  expect((await as(hub).status()).events).toContainEqual(expect.objectContaining({ type: "history_changed" }));
  expect(await offline.verify({ against: earlier })).toMatchObject({ ok: true });
});

test("an altered receipt is detected", async () => {
  const hub = testNode();
  const port = await listen(hub);
  const edge = await joined(hub, "laptop");
  await as(edge).remember({ text: "Ship the importer first." });
  await port.stop();
  await as(edge).list({ fresh: true, purpose: "planning" });
  expect(await as(edge).verify()).toMatchObject({ ok: true });
  tamper(edge.parts.store.file, "UPDATE obligations SET receipts = replace(receipts, 'planning', 'browsing')");
  expect(await as(edge).verify()).toMatchObject({ ok: false, problems: [{ check: "receipt" }] });
});
