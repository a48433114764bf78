// A full mesh, in which each node is a `serve` process with its own database and TLS port.
import { globalAgent } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import type { CliHome } from "./home.js";
import { type Json, libraryOf, type Served } from "./processes.js";
import { send } from "./request.js";
import { onStage, waitFor } from "./stage.js";

const WORKSPACE = "ops";
const PATIENCE_MS = 600_000;

export interface MeshPlan {
  size: number;
  writes: number;
  everyMs: number;
  /** Another build's `cli.cjs`. */
  cli?: string;
}

export interface MeshRun {
  writingSec: number;
  /** From the first write until every node has every frame. */
  convergedSec: number;
  /** Until every link has also confirmed every frame. The counts below cover all of this time. */
  quietSec: number;
  bytesSentPerNode: number;
  /** How often a node received a frame of another's whole, on average. */
  copiesPerFrame: number;
}

class Member {
  private constructor(
    readonly home: CliHome,
    readonly served: Served,
    private readonly token: string,
  ) {}

  static async start(home: CliHome): Promise<Member> {
    const { token } = await home.json("token", "create", "--agent", "builder");
    return new Member(home, await home.serve(), token);
  }

  async remember(text: string): Promise<void> {
    await this.fetch(`/v1/workspaces/${WORKSPACE}/memories`, { text, subject: "staging", session: "run-1" });
  }

  async status(): Promise<Json> {
    return JSON.parse(await this.fetch("/v1/status"));
  }

  /** The sum over its labels. */
  async metric(name: string): Promise<number> {
    const lines = (await this.fetch("/metrics")).split("\n").filter((line) => line.startsWith(name));
    return lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  }

  private async fetch(path: string, body?: object): Promise<string> {
    const headers = { authorization: `Bearer ${this.token}` };
    const response = await send(new URL(path, this.served.api), globalAgent, headers, body);
    const answer = await text(response);
    if (Number(response.statusCode) >= 300) throw new Error(`${path}: ${answer}`);
    return answer;
  }
}

async function untilEach(
  members: readonly Member[],
  what: string,
  holds: (member: Member) => Promise<boolean>,
): Promise<void> {
  for (const member of members) await waitFor(what, () => holds(member), PATIENCE_MS);
}

async function link(members: readonly Member[]): Promise<void> {
  const [founder, ...others] = members as [Member, ...Member[]];
  for (const [n, { home }] of others.entries()) await home.join(founder.home, `node-${n}`);
  for (const { home } of members) {
    // In this process, since a command for each link would take minutes.
    const node = await (await libraryOf(home.cli)).open({ home: home.dir, worker: false });
    if (home !== founder.home) await node.sync();
    for (const { served } of members.filter((other) => other.home !== home)) await node.linkAdd({ url: served.listen });
    await node.close();
  }
  const isLinked = async (member: Member): Promise<boolean> =>
    (await member.metric("fleetmem_peers_waiting")) >= others.length;
  await untilEach(members, "the links", isLinked);
}

/** Every message has a listener at one end, so the listeners' counts cover both directions. */
async function totalOf(members: readonly Member[], what: "bytes" | "frames"): Promise<number> {
  const counts = await Promise.all(members.map((member) => member.metric(`fleetmem_peer_${what}_total`)));
  return counts.reduce((sum, count) => sum + count);
}

/** Each node writes its share: in turn with one write every `everyMs`, or all at once. Throws if their digests differ. */
export function runMesh({ size, writes, everyMs, cli }: MeshPlan): Promise<MeshRun> {
  return onStage(async (newHome) => {
    const members: Member[] = [];
    for (let n = 0; n < size; n++) members.push(await Member.start(newHome(String(n), {}, cli)));
    await link(members);
    const [bytes, frames] = [await totalOf(members, "bytes"), await totalOf(members, "frames")];
    const startedAt = performance.now();
    const elapsedSec = (): number => (performance.now() - startedAt) / 1000;
    const writeShare = async (member: Member, first: number): Promise<void> => {
      for (let n = first; n < writes; n += size) {
        const early = startedAt + n * everyMs - performance.now();
        if (early > 0) await pause(early);
        await member.remember(`Deploy ${n} needs the VPN.`);
      }
    };
    await Promise.all(members.map(writeShare));
    const writingSec = elapsedSec();
    await untilEach(
      members,
      "every write",
      async (member) => (await member.status()).workspaces[0]?.memories === writes,
    );
    const convergedSec = elapsedSec();
    await untilEach(members, "every confirmation", async (member) =>
      (await member.status()).links.every(({ pending }: Json) => pending === 0),
    );
    const quietSec = elapsedSec();
    const statuses = await Promise.all(members.map((member) => member.status()));
    if (new Set(statuses.map(({ workspaces }) => workspaces[0].digest)).size > 1)
      throw new Error("The digests differ.");
    return {
      writingSec,
      convergedSec,
      quietSec,
      bytesSentPerNode: ((await totalOf(members, "bytes")) - bytes) / size,
      copiesPerFrame: ((await totalOf(members, "frames")) - frames) / (writes * (size - 1)),
    };
  });
}
