import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { Agent } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { connectServer } from "../../scripts/fleet/mcp-client.js";
import { cleanEnv, type Json } from "../../scripts/fleet/processes.js";
import { send } from "../../scripts/fleet/request.js";
import { waitFor } from "../../scripts/fleet/stage.js";
import type { Bench } from "../harness/bench.js";
import { IDENTITY } from "../harness/product.js";
import type { Contender } from "../harness/race.js";
import { keywordsOf, type Written } from "../recall/corpus.js";
import { Native, type Program } from "./program.js";

const { agent, workspace: namespace } = IDENTITY;

/** It merges memories of one title, and its MCP recall lists titles without their texts. So a title names its text. */
const titleOf = ({ text }: { text: string }): string => createHash("sha256").update(text).digest("hex").slice(0, 12);

/** The long tier does not expire. */
const fieldsOf = (memory: Written): object => ({
  title: titleOf(memory),
  content: memory.text,
  namespace,
  tier: "long",
});

/** In the keyword tier, which loads no model and calls no service. */
function newHome(bench: Bench, path: string, settings: Record<string, string> = {}): Native {
  const home = bench.scratch();
  const config = join(home, ".config", "ai-memory");
  mkdirSync(config, { recursive: true });
  writeFileSync(join(config, "config.toml"), 'tier = "keyword"\n');
  return new Native(path, home, {
    AI_MEMORY_DB: join(home, "memory.db"),
    AI_MEMORY_AGENT_ID: agent,
    AI_MEMORY_MAX_MEMORIES_PER_DAY: "1000000",
    ...settings,
  });
}

export async function aiMemoryOf(bench: Bench, path: string, size: number): Promise<Program> {
  const native = newHome(bench, path);
  const memories = (await bench.plan.stock.memories(size)).map((memory) => {
    const times = { created_at: new Date(memory.at), updated_at: new Date(memory.at) };
    const defaults = { tags: [], priority: 5, confidence: 1, source: "import", access_count: 0 };
    return { id: randomUUID(), ...fieldsOf(memory), ...times, ...defaults };
  });
  const report = native.run(["import", "--json"], JSON.stringify({ memories }));
  if (JSON.parse(report).imported !== size) throw new Error(`ai-memory's import fell short: ${report}`);
  return {
    remember(memory) {
      const flags = Object.entries(fieldsOf(memory)).flatMap(([name, value]) => [`--${name}`, value]);
      return native.run(["store", ...flags]).startsWith("stored");
    },
    recalls: (asked) => native.run(["recall", keywordsOf(asked), "--namespace", namespace]).includes(titleOf(asked)),
    async connect() {
      const { call, close } = await connectServer(["mcp", "--tier", "keyword"], native.env, "ignore", path);
      bench.defer(close);
      return {
        async remember(memory) {
          const { isError, text } = await call("memory_store", { ...fieldsOf(memory) });
          return !isError && JSON.parse(text).title === titleOf(memory);
        },
        recalls: async (asked) =>
          (await call("memory_recall", { context: keywordsOf(asked), namespace })).text.includes(titleOf(asked)),
        close,
      };
    },
  };
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** HTTP writes that two of three daemons confirm. They share a folder of keys, and so check each other's signatures. */
export async function aiMemoryQuorum(bench: Bench, path: string): Promise<Contender<Written>> {
  // By default an HTTP client must sign each memory, which fleetmem's client need not do.
  const settings = { AI_MEMORY_KEY_DIR: bench.scratch(), AI_MEMORY_REQUIRE_AGENT_ATTESTATION: "0" };
  const urls = (await freePorts(3)).map((port) => new URL(`http://127.0.0.1:${port}`));
  const connections = new Agent({ keepAlive: true });
  for (const url of urls) {
    const [native, name] = [newHome(bench, path, settings), `node-${url.port}`];
    native.run(["identity", "generate", "--agent-id", name]);
    const peers = urls.filter((other) => other !== url).map(({ origin }) => origin);
    const args = ["serve", "--host", url.hostname, "--port", url.port, "--federation-identity", name];
    const child = spawn(path, [...args, "--quorum-writes", "2", "--quorum-peers", peers.join()], {
      env: cleanEnv(native.env),
      stdio: "ignore",
    });
    const exited = once(child, "exit");
    bench.defer(async () => child.kill("SIGKILL") && exited);
    const isUp = (): Promise<boolean> =>
      send(new URL("/api/v1/health", url), connections, {}).then(
        (response) => response.resume().statusCode === 200,
        () => false,
      );
    await waitFor("ai-memory to serve", isUp);
  }
  const memories = new URL("/api/v1/memories", urls[0]);
  return {
    async run(memory) {
      const answer: Json = await json(await send(memories, connections, { "x-agent-id": agent }, fieldsOf(memory)));
      return answer.quorum_acks >= 2;
    },
  };
}
