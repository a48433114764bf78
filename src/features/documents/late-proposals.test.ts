import { copyFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { wordsIn } from "../../../test/support/disk.js";
import { as, digests, joined, listen, tempDir, testNode } from "../../../test/support/nodes.js";
import { PATH, PROPOSERS, purge, writePlan } from "../../../test/support/proposals.js";
import { offline, pairOf } from "../../../test/support/state.js";
import vector from "../../../test/vectors/proposal-1.json";
import { encodeBody, hashBody } from "../../log/body.js";
import { ACTION } from "../../log/header.js";
import { readContent } from "../../records/content.js";
import { MIGRATIONS, migrate } from "../../store/schema.js";
import { PROPOSAL } from "./kinds.js";
import { isForPurgedText } from "./proposal-purge.js";

const SECRET = "xylophonequartz";
const proposed = async (node) => (await offline(node, "reader").stateList()).proposals.map(({ text }) => text);

async function expectErased(...nodes) {
  for (const node of nodes) {
    await as(node).gc();
    expect(wordsIn(node.parts.home.dir, [SECRET])).toEqual([]);
    expect(await as(node).status()).toMatchObject({ unavailable: 0, purges: { pending: 0 } });
    expect(await digests(node)).toEqual(await digests(nodes[0]));
    expect(await as(node).verify()).toMatchObject({ ok: true });
  }
}

describe.each(Object.entries(PROPOSERS))("a proposal that %s made offline", (_, propose) => {
  test.each([
    ["hub", false],
    ["edge", true],
  ])("goes with its document, which the %s purged meanwhile, and spares the next one's", async (purger, hasAppend) => {
    const pair = await pairOf(testNode());
    const [here, away] = purger === "hub" ? [pair.hub, pair.edge] : [pair.edge, pair.hub];
    const id = await writePlan(here, "the first plan", hasAppend);
    await pair.meet();
    if (hasAppend) {
      await offline(here, "lead").stateAppend({ path: PATH, text: "which the proposer never saw" });
      await offline(away, "writer").stateAppend({ path: PATH, text: "which the purger never saw" });
    }
    await propose(away, SECRET);
    await offline(away, "writer").snapshotCreate();
    await purge(here, id);
    await writePlan(here, "a new plan", hasAppend);
    await propose(here, "made for the new plan");
    await pair.meet();
    await propose(away, "made after the purge had come");
    await offline(away, "writer").statePropose({
      path: PATH,
      text: "made after the purge had come",
      reason: "amended",
    });
    await pair.meet();

    const newcomer = await joined(pair.hub, "newcomer");
    await expectErased(here, away, newcomer);
    for (const node of [here, away, newcomer]) {
      expect(await proposed(node)).toEqual(["made for the new plan", "made after the purge had come"]);
    }
  });
});

test("a proposal names the purges that it has seen, byte for byte", () => {
  const body = Buffer.from(vector.body, "hex");
  expect([encodeBody(body, vector.content), hashBody(body)]).toEqual([body, vector.hash]);
  const proposal = { content: readContent(PROPOSAL, body), time: 0, signer: "" };
  const purgedBy = (id) => isForPurgedText(proposal, [{ id, action: ACTION.purge, parents: [], time: 1, signer: "" }]);
  expect([vector.content.purges[0], "33".repeat(32)].map(purgedBy)).toEqual([false, true]);
});

test("a proposal that was accepted offline, or whose body comes late, goes too", async () => {
  const { hub, edge, meet } = await pairOf(testNode());
  const id = await writePlan(hub, "the first plan");
  await meet();
  await offline(edge, "lead").stateAccept({ id: (await PROPOSERS["this release"](edge, SECRET)).id });
  await PROPOSERS["this release"](edge, `${SECRET} again`);
  await purge(hub, id);
  const [last] = (await edge.parts.log.entries("ops", 0, 99)).slice(-1);
  const [{ frame, bodies }] = await edge.parts.log.parcels("ops", [last.id], 1);
  await hub.parts.log.append({ workspace: "ops", parcels: [{ frame, bodies: [null] }] });
  await hub.parts.log.fillBodies("ops", [{ frame: frame.id, index: 0, bytes: bodies[0] }]);
  await expectErased(hub);
  await meet();
  await expectErased(hub, edge);
});

test("a closed proposal that only snapshots still hold leaves them, and no restore brings it back", async () => {
  const node = testNode();
  const id = await writePlan(node, "the first plan");
  await offline(node, "lead").stateDecline({ id: (await PROPOSERS["this release"](node, SECRET)).id });
  const { file } = await as(node).snapshotCreate({ file: join(tempDir(), "outside.db") });
  await as(node).configSet({ key: "retention", value: "1ms" });
  await expect.poll(async () => (await as(node).gc()).erased).toBe(1);
  await purge(node, id);
  await expectErased(node);
  await as(node).snapshotRestore({ file });
  await expectErased(node);
});

test("a node that may not write signs nothing, and erases the text once another has", async () => {
  const hub = testNode();
  await listen(hub);
  const id = await writePlan(hub, "the first plan");
  const [reader, writer] = [
    await joined(hub, "reader", { readOnly: true }),
    await joined(hub, "writer", { agents: ["writer"] }),
  ];
  await PROPOSERS["this release"](writer, SECRET);
  // The hub stands for release 1, which forwards the two and sees no link between them.
  hub.parts.frames.onFolded = () => {};
  await purge(hub, id);
  const parcelsOf = async ({ parts: { log } }) =>
    log.parcels(
      "ops",
      (await log.entries("ops", 0, 99)).map((entry) => entry.id),
      1e6,
    );
  await hub.parts.log.append({ workspace: "ops", parcels: await parcelsOf(writer) });
  await as(reader).sync();
  expect(await parcelsOf(reader)).toHaveLength(3);
  for (const node of [writer, reader]) await as(node).sync();
  await expectErased(hub, writer, reader);
});

test("the text that release 1 left behind is erased after the upgrade", async () => {
  const { hub, edge } = await pairOf(testNode());
  const id = await writePlan(hub, "the first plan");
  await as(edge).sync();
  await PROPOSERS["release 1"](edge, SECRET);
  await purge(hub, id);
  for (const { parts } of [hub, edge]) parts.frames.onFolded = () => {};
  await as(edge).sync();

  const home = tempDir();
  copyFileSync(hub.parts.home.keyFile, join(home, "node.key"));
  const old = new Sqlite(join(home, "fleetmem.db"));
  migrate(old, MIGRATIONS.slice(0, 1));
  old.prepare("ATTACH ? AS new").run(hub.parts.store.file);
  for (const table of ["logs", "frames", "bodies", "records", "versions", "tallies"]) {
    const columns = old.pragma(`main.table_info(${table})`).map(({ name }) => name);
    old.exec(`INSERT INTO main.${table} SELECT ${columns} FROM new.${table}`);
  }
  old.close();
  expect(wordsIn(home, [SECRET])).toEqual([SECRET]);
  await testNode({ home }).close();
  expect(wordsIn(home, [SECRET])).toEqual([]);
});
