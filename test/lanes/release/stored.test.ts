// What users stored with a release opens whole.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Json } from "../../../scripts/fleet/processes.js";
import { wordsIn } from "../../support/disk.js";
import { testEmbedder } from "../../support/embedder.js";
import { tempDir } from "../../support/processes.js";
import { usePostgres } from "../postgres/relays.js";
import { type Build, CURRENT, importFrom, RELEASES } from "./builds.js";
import { expectWhole, homeOf, openWith, upgraded } from "./homes.js";
import { answersOf, fillFleet, KEYED_WRITE, LEAD, PURGED_TEXT, recordsOf, writeEveryKind } from "./stored.js";

const postgres = usePostgres();

async function ask(build: Build, home: string, question: (node: Json) => Promise<Json>) {
  const node = await openWith(build, { home });
  return question(node).finally(node.close);
}

async function filledBy(release: Build) {
  const [hub, edge] = [homeOf(release), homeOf(release)];
  return { hub, edge, ...(await fillFleet(await importFrom(release), hub, edge.dir)) };
}

describe.each(RELEASES)("made by $name", (release) => {
  test("a hub's home and an edge's give the same answers, and carry on", async () => {
    const { hub, edge, address, cursor, unsent, forgotten } = await filledBy(release);
    for (const { dir } of [hub, edge]) {
      const before = await ask(release, dir, answersOf);
      await ask(CURRENT, dir, async (node) => {
        expect(await answersOf(node)).toMatchObject(before);
        expect(await node.verify()).toMatchObject({ ok: true });
        expect(await node.rebuild()).toMatchObject({ mended: 0 });
        expect(await answersOf(node)).toMatchObject(before);
      });
      expect(wordsIn(dir, [PURGED_TEXT])).toEqual([]);
    }

    await upgraded(hub).serve("--listen", address);
    const node = await openWith(CURRENT, { home: edge.dir });
    expect((await node.as(LEAD).changes({ after: cursor })).results).toMatchObject([{ id: unsent }]);
    expect(await node.as(LEAD).remember(KEYED_WRITE)).toMatchObject({ created: false });
    expect(await node.as(LEAD).restore({ id: forgotten })).toMatchObject({ created: true });
    expect(await node.sync()).toMatchObject({ pushed: 2, pulled: 0, reseeded: false });
    const hubStatus = await upgraded(hub).json("status");
    expect(hubStatus.workspaces).toMatchObject([(await recordsOf(node)).workspace]);
    expectWhole(hubStatus);
    expectWhole(await node.status());
  });

  test("a snapshot restores, and an audit bundle verifies", async () => {
    const { edge } = await filledBy(release);
    const [snapshot, bundle] = ["snapshot.db", "bundle.jsonl"].map((name) => join(tempDir(), name));
    const before = await ask(release, edge.dir, async (node) => {
      await node.snapshotCreate({ file: snapshot });
      await node.audit({ bundle });
      return { managed: await node.snapshotCreate(), status: await node.status(), records: await recordsOf(node) };
    });

    const restoredBy = (build: Build) =>
      ask(build, tempDir(), async (node) => {
        expect(await node.snapshotRestore({ file: snapshot })).toMatchObject({ damaged: 0, refused: 0 });
        expect(await node.verify()).toMatchObject({ ok: true });
        return recordsOf(node);
      });
    const restored = await restoredBy(CURRENT);
    expect(restored).toMatchObject(await restoredBy(release));
    expect(restored.workspace.digest).toBe(before.records.workspace.digest);
    expect(await homeOf(CURRENT).json("verify", "--bundle", bundle, "--fleet", before.status.fleet)).toMatchObject({
      ok: true,
    });

    const node = await openWith(CURRENT, { home: edge.dir });
    expect(await node.verify({ against: bundle })).toMatchObject({ ok: true });
    expect((await node.snapshotList()).results).toMatchObject([{ file: before.managed.file }]);
    expect(await node.snapshotRestore({ file: before.managed.file })).toMatchObject({ frames: 0, damaged: 0 });

    // A purge must reach the older release's snapshot in the home.
    const { id, text } = (await node.as(LEAD).recall({ query: "VPN" })).results[0];
    expect(await node.as(LEAD).forget({ id, purge: true })).toMatchObject({ purgePending: false });
    expect(wordsIn(edge.dir, [text])).toEqual([]);
    expect(await node.snapshotRestore({ file: before.managed.file })).toMatchObject({ frames: 0, damaged: 0 });
  });

  test("an exported key brings back a lost hub", async () => {
    const { hub, edge, address } = await filledBy(release);
    const key = join(tempDir(), "hub.key");
    const { fingerprint } = await hub.json("key", "export", key);
    const members = await hub.json("members");

    const recovered = homeOf(CURRENT);
    expect(await recovered.serve("--recover", key, "--listen", address)).toMatchObject({ fingerprint });
    expect(await recovered.json("members")).toMatchObject(members);
    await edge.json("sync");
    const node = await openWith(CURRENT, { home: recovered.dir });
    expect(await recordsOf(node)).toMatchObject(await ask(release, edge.dir, recordsOf));
    expect(await node.verify()).toMatchObject({ ok: true });
    await expect.poll(async () => (await node.status()).needsReseed).toBe(false);
  });

  test("tokens and invites keep their scope, and those that were spent or revoked stay so", async () => {
    const hub = homeOf(release);
    const { listen, stop } = await hub.serve();
    const made = await ask(release, hub.dir, async (node) => {
      await node.as(LEAD).remember({ text: "Dana likes tea.", subject: "Dana" });
      await node.as(LEAD).remember({ text: "Omar likes coffee.", subject: "Omar" });
      await node.as({ ...LEAD, workspace: "hr" }).remember({ text: "Reviews are in May.", subject: "reviews" });
      const [token, revoked] = [
        await node.tokenCreate({ agent: "shop", about: "Dana", readOnly: true }),
        await node.tokenCreate({ agent: "ci" }),
      ];
      await node.tokenRevoke({ id: revoked.id });
      return { token, revoked, unused: await node.invite({ workspaces: ["ops"] }), spent: await node.invite() };
    });
    const gone = homeOf(release);
    await gone.json("join", made.spent.token, "--name", "gone");
    await hub.json("revoke", "gone");
    await stop();

    const { api } = await upgraded(hub).serve("--listen", listen);
    const bearing = async ({ token }: Json) =>
      (await openWith(CURRENT, { url: api, token })).as({ workspace: "ops", session: "s" });
    const shop = await bearing(made.token);
    expect((await shop.list()).results).toMatchObject([{ text: "Dana likes tea." }]);
    await expect(shop.remember({ text: "Dana likes cake." })).rejects.toMatchObject({ code: "forbidden" });
    await expect((await bearing(made.revoked)).list()).rejects.toMatchObject({ code: "unauthenticated" });
    expect(await homeOf(CURRENT).json("join", made.unused.token, "--name", "new")).toMatchObject({
      workspaces: ["ops"],
    });
    expect(await homeOf(CURRENT).error("join", made.spent.token, "--name", "late")).toMatchObject({ exit: 4 });
    expect(await gone.error("sync")).toMatchObject({ exit: 4 });
  });

  test("vectors are used, not made again", async () => {
    const [home, embedder] = [tempDir(), await testEmbedder()];
    await ask(release, home, async (node) => {
      for (const text of ["The car is blue.", "The doctor is in."])
        await node.as(LEAD).remember({ text, subject: "town" });
      await node.embeddingsOn({ url: embedder.url, model: "toy" });
      expect(await node.embeddingsRun()).toMatchObject({ pending: 0 });
    });
    embedder.requests.length = 0;

    const node = await openWith(CURRENT, { home });
    await node.embeddingsRun();
    expect((await node.as(LEAD).recall({ query: "automobile", mode: "semantic" })).results[0].text).toBe(
      "The car is blue.",
    );
    expect(embedder.requests.flatMap(({ input }) => input).join()).not.toMatch(/blue|doctor/);
  });

  test("a PostgreSQL hub has the same digests, its edges carry on, and its invite admits a new one", async () => {
    const hub = homeOf(release, { FLEETMEM_STORE: await postgres.createDatabase() });
    const { listen, stop } = await hub.serve();
    const edges = [await openWith(release, { home: tempDir() }), await openWith(release, { home: tempDir() })];
    for (const [n, edge] of edges.entries())
      await edge.join({ token: (await hub.json("invite")).token, name: `edge-${n}` });
    await writeEveryKind(edges[0], edges[1], async () => {
      for (const edge of [...edges, edges[0]]) await edge.sync();
    });
    await hub.json("config", "set", "retention", "90d");
    const { token } = await hub.json("invite");
    await stop();
    const questions = [["workspace", "list"], ["members"], ["verify"]];
    const before = await Promise.all(questions.map((words) => hub.json(...words)));

    const relay = upgraded(hub);
    await relay.serve("--listen", listen);
    expect(await Promise.all(questions.map((words) => relay.json(...words)))).toMatchObject(before);
    expect(await relay.json("config", "get", "retention")).toMatchObject({ value: "90d" });
    expect(await edges[0].sync()).toMatchObject({ pushed: 0, pulled: 0, reseeded: false });
    const newcomer = await openWith(CURRENT, { home: tempDir() });
    await newcomer.join({ token, name: "newcomer" });
    expect(await recordsOf(newcomer)).toMatchObject(await recordsOf(edges[0]));
    expect(await newcomer.verify()).toMatchObject({ ok: true });
    expectWhole(await relay.json("status"));
  });
});
