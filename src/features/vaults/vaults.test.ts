import { randomBytes } from "node:crypto";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { wordsIn } from "../../../test/support/disk.js";
import { as, digests, failure, joined, listen, tempDir, testNode } from "../../../test/support/nodes.js";
import { GRACE_MS, inVault, unsealed } from "../../../test/support/vaults.js";
import { systemEnvironment } from "../../environment.js";
import { FleetmemError } from "../../errors.js";
import { DAY_MS } from "../../limits.js";
import { VaultKey } from "../../sync/vaults/key.js";
import { encodeSegment, openSegment, seal } from "../../sync/vaults/segment.js";
import { changeState } from "../../sync/vaults/state.js";

const texts = async (node, caller = {}) =>
  (await as(node, caller).list({ limit: 1000 })).results.map(({ text }) => text).sort();
const reportOf = async (node) => (await as(node).status()).vaults[0];

/** Writes a memory, and returns the path of its file. */
async function written({ a, files, location }, text: string) {
  const before = files();
  await as(a).remember({ text });
  return join(
    location,
    files().find((name) => !before.includes(name)),
  );
}

/** Node options that count the store's calls, and fail those that `failing` names. */
function watched() {
  const [calls, failing] = [[], new Set()];
  const openFiles = async (...args) => {
    const store = await systemEnvironment().openFiles(...args);
    const watch =
      (name) =>
      (...given) => {
        calls.push(name);
        return failing.has(name)
          ? Promise.reject(new FleetmemError("storage_failed", "It is read-only.", ""))
          : store[name](...given);
      };
    return new Proxy({}, { get: (_, name) => (name in store ? watch(name) : undefined) });
  };
  return { calls, failing, options: { openFiles } };
}

describe("syncing", () => {
  test("writes, conflicts and history pass both ways, and a read says whom it last heard", async () => {
    const { a, b } = await inVault();
    const { id } = await as(a).remember({ text: "first" });
    expect((await as(b).get({ id })).freshness.vault).toMatchObject({
      writers: [{ fingerprint: a.parts.key.fingerprint }],
    });
    await as(a, { local: true }).revise({ id, text: "by a" });
    await as(b, { local: true }).revise({ id, text: "by b" });
    expect((await as(a, { local: true }).list({})).freshness.pending).toBe(1);
    for (const node of [a, b, a]) await as(node).sync();
    expect((await as(a).get({ id, fresh: true })).conflicts).toHaveLength(1);
    expect((await as(b).history({ id })).versions).toEqual((await as(a).history({ id })).versions);
    expect(await digests(a)).toEqual(await digests(b));
    expect(await as(b).verify({})).toMatchObject({ ok: true });
  });

  test("single writes are merged, and a sync with nothing new is one listing", async () => {
    const { a, clock, files, more } = await inVault();
    for (let n = 0; n < 150; n++) await as(a).remember({ text: `note ${n}` });
    expect(files().length).toBeGreaterThan(150);
    clock.move(GRACE_MS);
    await as(a).sync();
    expect(files().length).toBeLessThan(20);
    const { calls, options } = watched();
    const late = await more(options);
    expect(await digests(late)).toEqual(await digests(a));
    calls.length = 0;
    clock.move(DAY_MS);
    expect(await as(late).sync()).toMatchObject({ pushed: 0, pulled: 0 });
    expect(calls).toEqual(["list"]);
  });

  test("a worker gathers writes into one file, fetches by itself, and sends what is left when it closes", async () => {
    const { a, files, more } = await inVault();
    const worker = await more({ worker: true });
    worker.startWorker();
    await Promise.all(["one", "two", "three"].map((text) => as(worker).remember({ text })));
    await expect.poll(() => files().length).toBe(2);
    await as(a).remember({ text: "four" });
    await expect.poll(() => texts(worker, { local: true })).toContain("four");
    await as(worker).remember({ text: "five" });
    await worker.close();
    expect(await texts(a)).toHaveLength(5);
  });

  test("collected bodies leave the vault, and a node that keeps them does not put them back", async () => {
    const { a, b, clock, location, token, files, more } = await inVault();
    await as(a).configSet({ key: "retention", value: "1h" });
    await as(a).configSet({ key: "retention.expired", value: "collect" });
    await as(a).remember({ text: "fleeting", expires: "1h" });
    await as(a).revise({ id: (await as(a).remember({ text: "outdated" })).id, text: "current" });
    await as(b).sync();
    clock.move(3 * GRACE_MS);
    expect((await as(a).gc({ force: true })).erased).toBe(2);
    for (const node of [a, b, a, b, a, b]) {
      await as(node).sync();
      clock.move(GRACE_MS);
    }
    const settled = files();
    expect(unsealed(location, token)).not.toMatch(/fleeting|outdated/);
    expect(await as(await more()).status()).toMatchObject({ unavailable: 0, vaults: [{ state: "synced" }] });
    await as(b).sync();
    expect(files()).toEqual(settled);
  });

  test("a lost database comes back from the vault, and not from an empty mount point", async () => {
    const { a, b, location } = await inVault();
    await as(b).remember({ text: "kept" });
    await b.close();
    rmSync(b.parts.home.databaseFile);
    const again = testNode({ home: b.parts.home.dir });
    renameSync(location, `${location}-away`);
    mkdirSync(location);
    expect((await failure(as(again).reseed({}))).message).toContain("may not be mounted");
    renameSync(`${location}-away`, location);
    expect(await as(again).list({})).toMatchObject({ results: [{ text: "kept" }], freshness: { needsReseed: false } });
    expect(await as(again).reseed({})).toMatchObject({ warnings: [] });
    expect(await as(again).status()).toMatchObject({ needsReseed: false, pending: 0 });
    expect(await texts(a)).toEqual(["kept"]);
  });
});

describe("files", () => {
  test.each([
    ["half copied", (file) => writeFileSync(file, readFileSync(`${file}.aside`).subarray(0, 60)), /half copied/],
    ["a placeholder", (file) => writeFileSync(`${file}.icloud`, "bplist00"), /not been downloaded/],
  ])("one that is %s is counted, kept and read later", async (_, spoil, cause) => {
    const vault = await inVault();
    const { b, clock, files } = vault;
    const file = await written(vault, "late");
    await written(vault, "early");
    renameSync(file, `${file}.aside`);
    spoil(file);
    const aside = join(tempDir(), "aside");
    renameSync(`${file}.aside`, aside);
    expect(await as(b).list({})).toMatchObject({ total: 1, notice: expect.stringContaining("may lack writes") });
    clock.move(2 * GRACE_MS);
    const { checks } = await as(b).doctor({});
    expect(checks.find(({ name }) => name === "vault")).toMatchObject({
      ok: false,
      message: expect.stringMatching(cause),
    });
    expect(await reportOf(b)).toMatchObject({ state: "incomplete", unreadable: 1, missing: 1 });
    expect(files().filter((name) => file.includes(name.slice(0, 48)))).toHaveLength(1);
    rmSync(`${file}.icloud`, { force: true });
    renameSync(aside, file);
    expect(await texts(b)).toEqual(["early", "late"]);
    expect(await reportOf(b)).toMatchObject({ state: "synced", unreadable: 0, missing: 0 });
  });

  test("copies go after the grace period, and foreign files and evicted ones stay", async () => {
    const vault = await inVault();
    const { a, b, clock, location, files } = vault;
    const [file, evicted] = [await written(vault, "once"), await written(vault, "evicted")];
    await as(b).sync();
    renameSync(evicted, `${evicted}.icloud`);
    for (const name of ["notes.txt", `${"ab".repeat(24)}.fmv`]) writeFileSync(join(location, name), "mine");
    clock.move(GRACE_MS);
    await as(a).sync();
    const before = files();
    cpSync(file, file.replace(".fmv", " (conflicted copy).fmv"));
    expect(await texts(b)).toEqual(["evicted", "once"]);
    clock.move(GRACE_MS);
    await as(b).sync();
    expect(files()).toEqual(before);
    expect(await reportOf(b)).toMatchObject({ state: "synced" });
  });

  test("an emptied vault is refilled after the grace period, and an unmounted one never", async () => {
    const { a, clock, location, files, more } = await inVault();
    await as(a).remember({ text: "precious" });
    rmSync(location, { recursive: true });
    clock.move(2 * GRACE_MS);
    await as(a).remember({ text: "offline" });
    expect(await failure(as(a).sync())).toMatchObject({
      code: "peer_unreachable",
      message: expect.stringContaining("not mounted"),
    });
    expect((await as(a).list({ fresh: true })).guard.verdict).toBe("USE_STALE_FALLBACK");
    expect([existsSync(location), await reportOf(a)]).toMatchObject([false, { state: "unreachable", pending: 1 }]);

    // An empty mount point is on another device than the disk that it stands for.
    mkdirSync(location);
    const setDevice = (device) =>
      changeState(a.parts.store, a.parts.vaults.all()[0], (state) => Object.assign(state, { device }));
    setDevice("another");
    expect((await failure(as(a).sync())).message).toContain("may not be mounted");
    expect(files()).toEqual([]);

    setDevice(String(statSync(location).dev));
    await as(a).sync();
    expect(await reportOf(a)).toMatchObject({ state: "pending", pending: 1 });
    clock.move(GRACE_MS);
    await as(a).sync();
    expect(await texts(await more())).toEqual(["offline", "precious"]);
    expect((await as(a).obligations({})).results).toMatchObject([{ state: "closed" }]);
  });

  test("a folder that cannot be written is still read, and gets the writes later", async () => {
    const { a, more } = await inVault();
    const { failing, options } = watched();
    const b = await more(options);
    failing.add("write");
    await as(a).remember({ text: "theirs" });
    await as(b).remember({ text: "mine" });
    expect((await as(b).list({ fresh: true })).total).toBe(2);
    expect(await reportOf(b)).toMatchObject({ state: "failing", pending: 1, error: { code: "storage_failed" } });
    failing.clear();
    expect(await as(b).sync()).toMatchObject({ pushed: 1 });
    expect(await reportOf(b)).toMatchObject({ state: "synced", error: null });
  });

  test("verify finds a file that has rotted, and reseed replaces it", async () => {
    const vault = await inVault();
    const file = await written(vault, "precious");
    utimesSync(file, 1, 1);
    await as(vault.a).sync();
    writeFileSync(file, readFileSync(file).fill(7, 40, 48));
    utimesSync(file, 1, 1);
    expect(await as(vault.a).verify({})).toMatchObject({ ok: false, problems: [{ check: "vault" }] });
    await as(vault.a).reseed({});
    expect(await texts(vault.b)).toEqual(["precious"]);
    expect(await as(vault.a).verify({})).toMatchObject({ ok: true });
  });

  test.each([
    ["a forged signature", ({ frame }) => frame.bytes.fill(0, frame.bytes.length - 8)],
    ["a changed body", ({ bodies }) => bodies[0].fill(32, 30, 32)],
    ["a workspace that is not the vault's", undefined],
  ])("a segment with %s is refused whole", async (_, forge) => {
    const [vault, other] = [await inVault(), await inVault(["lab"])];
    await as(other.a, { workspace: "lab" }).remember({ text: "foreign" });
    await written(vault, "forged");
    const entriesOf = ({ token, location, files }) =>
      files().map((name) =>
        openSegment(VaultKey.fromToken(token), name.slice(0, 48), readFileSync(join(location, name))),
      );
    const [segment, foreign] = [vault, other].map((one) => entriesOf(one).find(({ entries }) => entries.length > 0));
    forge?.(segment.entries[0]);
    for (const name of vault.files()) rmSync(join(vault.location, name));
    const key = VaultKey.fromToken(vault.token);
    const id = key.newSegmentId(randomBytes);
    const entries = forge ? segment.entries : [...segment.entries, ...foreign.entries];
    writeFileSync(join(vault.location, `${id}.fmv`), seal(key, id, encodeSegment({ ...segment, entries })));
    expect(await texts(vault.b)).toEqual([]);
    expect(await reportOf(vault.b)).toMatchObject({ unreadable: 1 });
  });
});

describe("entering and leaving", () => {
  test("a wrong token or place is named, and no error holds a token", async () => {
    const [{ location, token }, other] = [await inVault(), await inVault()];
    const me = as(testNode());
    const errors = await Promise.all(
      [
        me.vaultJoin({ location, token: other.token }),
        me.vaultJoin({ location, token: token.slice(0, -3) }),
        me.vaultJoin({ location: token, token: location }),
        me.vaultJoin({ location: tempDir(), token }),
        me.vaultJoin({ location: join(location, "missing"), token }),
        me.vaultCreate({ location }),
        me.vaultCreate({ location: "https://example.com/memory" }),
        me.vaultToken({ location }),
      ].map(failure),
    );
    expect(errors.map(({ code }) => code)).toEqual([
      ...["unauthenticated", "invalid_input", "invalid_input", "not_found", "peer_unreachable"],
      ...["invalid_input", "invalid_input", "not_found"],
    ]);
    expect(JSON.stringify(errors)).not.toMatch(/fmv1_\w/);
    expect((await me.vaultList()).results).toEqual([]);
  });

  test("a vault that cannot be written is not made", async () => {
    const { failing, options } = watched();
    const me = as(testNode(options));
    failing.add("write");
    await me.remember({ text: "kept" });
    expect(await failure(me.vaultCreate({ location: tempDir() }))).toMatchObject({ code: "storage_failed" });
    expect(await me.status()).toMatchObject({ vaults: [], workspaces: [{ local: false, memories: 1 }] });
    expect(JSON.stringify(await me.policyShow({}))).not.toContain("FALLBACK");
  });

  test("a workspace syncs through the fleet or one vault, and moves to a fleet that covers its signers", async () => {
    const { a, b, location, token } = await inVault();
    await listen(a);
    const edge = await joined(a, "edge");
    await as(a, { workspace: "lab" }).remember({ text: "the fleet's" });
    await as(b).remember({ text: "by b" });
    expect(await failure(as(edge).vaultCreate({ location: tempDir(), workspaces: ["lab"] }))).toMatchObject({
      code: "forbidden",
    });
    expect((await failure(as(a).vaultCreate({ location: tempDir() }))).message).toContain("already syncs");
    const share = () => as(a).workspaceSet({ name: "ops", local: false });
    expect((await failure(share())).hint).toContain("vault remove");
    expect((await failure(as(a).workspaceMerge({ from: "ops", into: "new" }))).hint).toContain("vault remove");
    await as(a).vaultRemove({ location });
    expect(await texts(edge)).toEqual([]);
    expect(await failure(share())).toMatchObject({ code: "forbidden" });
    await as(b).join({ token: (await as(a).invite({})).token, name: "b" });
    await share();
    expect(await texts(edge)).toEqual(["by b"]);
    expect(await failure(as(edge).vaultJoin({ location, token }))).toMatchObject({ code: "forbidden" });
  });

  test("a personal workspace is personal on every machine", async () => {
    const { a, b } = await inVault(["mine"]);
    await as(a).workspacePersonal({ name: "mine" });
    await as(a, { workspace: "mine" }).remember({ text: "Prefers tabs." });
    await as(b).sync();
    expect(b.parts.membership.personalWorkspaces()).toEqual(["mine"]);
  });

  test("rotating shuts a machine out, and one that gets the new token follows with what it had not sent", async () => {
    const { a, b, location, token, more } = await inVault();
    const lost = await more();
    await as(lost).remember({ text: "before" });
    await as(b, { local: true }).remember({ text: "unsent" });
    const newLocation = tempDir();
    const rotated = await as(a).vaultRotate({ location, newLocation });
    await as(lost).remember({ text: "after" });
    expect(await failure(as(lost).vaultJoin({ location: newLocation, token }))).toMatchObject({
      code: "unauthenticated",
    });
    await as(b).vaultJoin({ location: newLocation, token: rotated.token });
    expect((await as(b).vaultList()).results).toMatchObject([{ location: newLocation, state: "synced" }]);
    expect(await texts(a)).toEqual(["before", "unsent"]);
    expect(wordsIn(a.parts.home.dir, [token])).toEqual([]);
  });

  test("joining again follows a folder that has moved", async () => {
    const { a, location, token } = await inVault();
    renameSync(location, `${location}-moved`);
    await as(a).remember({ text: "meanwhile" });
    expect(await as(a).vaultJoin({ location: `${location}-moved/`, token })).toMatchObject({ pushed: 1, warnings: [] });
  });
});

test("a claim in a vault must ask to hold on one node, and has fence 0", async () => {
  const { a, b } = await inVault();
  const { id } = await as(a).taskAdd({ title: "Back up" });
  expect((await failure(as(a).taskClaim({ id }))).hint).toContain("--this-node");
  const claimed = await as(a).taskClaim({ id, thisNode: true });
  expect(claimed).toMatchObject({ fence: 0, task: { fence: 0 }, notice: expect.stringContaining("this node alone") });
  for (const rival of [as(a, { session: "other" }), as(b)])
    expect(await failure(rival.taskClaim({ id, thisNode: true }))).toMatchObject({ code: "already_claimed" });
  expect(await as(a).taskRenew({ id })).toMatchObject({ fence: 0 });
  await as(a).taskDone({ id, result: "Done." });
  expect(await as(b).taskGet({ id })).toMatchObject({ state: "done", fence: 0 });
  expect(await failure(as(a, { workspace: "lab" }).taskClaim({ thisNode: true }))).toMatchObject({
    code: "invalid_input",
  });
});
