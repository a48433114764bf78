// A serving node loses power while it and a peer are written to. POWER_CUT_SEEDS=N runs more seeds of each role.
import { describe, expect, test } from "vitest";
import type { Json } from "../../../scripts/fleet/processes.js";
import { open } from "../../../src/index.js";
import type { Node } from "../../../src/node.js";
import { as, BUILDER, digests, listen, testNode } from "../../support/nodes.js";
import { testHome } from "../../support/processes.js";
import { Disk, pick } from "./disk.js";

const SEEDS = Array.from({ length: Number(process.env.POWER_CUT_SEEDS ?? 4) }, (_, n) => n + 1);
const ROLES = ["hub", "edge", "quorum member"] as const;
/** Enough for the WAL to be checkpointed and begun again. */
const MAX_SYNCS = 150;
const LONG_TEXT = "A line of the plan.\n".repeat(5000);

type Role = (typeof ROLES)[number];

/** Makes one fleet of the node in `home` and a peer, and gives the address that the node is to listen on. */
async function setUp(role: Role, home: string, peer: Node) {
  const node = testNode({ home });
  const [own, peers] = [await listen(node), await listen(peer)];
  const [founder, joiner] = role === "edge" ? [peer, node] : [node, peer];
  await as(joiner).join({ token: (await as(founder).invite()).token, name: "joiner" });
  if (role === "quorum member") {
    for (const [member, { url }] of [
      [node, peers],
      [peer, own],
    ] as const) {
      await as(member).configSet({ key: "quorum.peers", value: url });
      await as(member).configSet({ key: "quorum.writes", value: 2 });
    }
  }
  const { token } = await as(node).tokenCreate({ agent: BUILDER.agent });
  await own.stop();
  await node.close();
  return { address: own.url, token, fingerprint: node.parts.key.fingerprint };
}

/** Writes of every sort, until one fails or `isOver`. Each has a session of its own, by which the audit trail shows it. */
async function write(agent: Json, name: string, isOver: () => boolean): Promise<Json[]> {
  const answers: Json[] = [];
  const call = async (operation: string, input: object) => {
    const session = `${name}-${answers.length}`;
    const answer = await agent[operation]({ ...input, session });
    answers.push({ session, copies: answer.copies });
    return answer;
  };
  try {
    for (let n = 0; !isOver(); n++) {
      const { id } = await call("remember", { text: `Note ${n} of ${name}.`, subject: name });
      await call("revise", { id, text: `Note ${n} of ${name}, revised.` });
      await call("stateWrite", { path: `${name}/${n}.md`, text: LONG_TEXT });
      await call("stateAppend", { path: `${name}/${n}.md`, text: "One more." });
      if (n % 2 === 1) await call("forget", { id, purge: n % 4 === 3 });
    }
  } catch (error) {
    expect(error.code, error.message).toBeOneOf(["peer_unreachable", "quorum_not_met"]);
  }
  return answers;
}

async function cutPower(role: Role, seed: number, ignore?: string) {
  const [disk, peer] = [new Disk(), testNode()];
  const { address, token, fingerprint } = await setUp(role, disk.dir, peer);
  // The first few syncs are those of the start.
  const at = 20 + pick(MAX_SYNCS, role, seed);
  const served = await testHome(disk.powered({ at, ignore }), disk.dir).serve("--listen", address);
  let isOver = false;
  const ended = served.exited.finally(() => (isOver = true));
  const client = await open({ url: served.api, token });
  const writers = ["a", "b", "c"].map(async (name) => {
    const answers = [];
    // A quorum may not be met at first, while the peers find each other.
    for (let round = 0; !isOver; round++)
      answers.push(...(await write(client.as(BUILDER), `${name}${round}`, () => isOver)));
    return answers;
  });
  const [fromPeer, ...own] = await Promise.all([write(as(peer), "peer", () => isOver), ...writers]);
  await client.close();
  expect(await ended).toMatchObject({ signal: "SIGKILL" });

  // Before it has reached the peer, which could give back what it lost.
  const node = testNode({ home: disk.afterCut(seed % 2 === 0 ? seed : undefined) });
  const offline = as(node, { local: true });
  expect(await offline.status()).toMatchObject({ fingerprint, needsReseed: false });
  expect(await offline.verify()).toMatchObject({ ok: true, problems: [] });
  const held = new Set((await offline.audit({ limit: 10_000 })).entries.map(({ session }) => session));
  const promised = { acknowledged: own.flat(), confirmed: fromPeer.filter(({ copies }) => copies > 1) };
  const lost = (answers: Json[]) => answers.filter(({ session }) => !held.has(session)).length;

  await listen(node, address);
  await as(role === "edge" ? node : peer).sync();
  expect(await digests(node)).toEqual(await digests(peer));
  const events = [...(await as(node).status()).events, ...(await as(peer).status()).events];
  return {
    promised,
    lost: { acknowledged: lost(promised.acknowledged), confirmed: lost(promised.confirmed) },
    alarms: events.filter(({ type }) => type === "history_changed").length,
  };
}

describe.each(ROLES)("the %s", (role) => {
  test.each(SEEDS)("has all that it acknowledged or confirmed, and converges with no alarm: seed %i", async (seed) => {
    const { promised, lost, alarms } = await cutPower(role, seed);
    expect(promised.acknowledged).not.toEqual([]);
    expect({ lost, alarms }).toEqual({ lost: { acknowledged: 0, confirmed: 0 }, alarms: 0 });
  });
});

test.each(["hub", "quorum member"] as const)("those checks fail for a %s whose disk ignores syncs", async (role) => {
  const { lost, alarms } = await cutPower(role, 1, "fleetmem.db");
  expect(lost.acknowledged).toBeGreaterThan(0);
  expect(lost.confirmed).toBeGreaterThan(0);
  expect(alarms).toBeGreaterThan(0);
});
