// What the local model costs, with the built product. See docs/embeddings.md. It reads /proc, so it needs Linux.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { Command } from "commander";
import { open } from "../dist/index.js";
import { connectAgent } from "../scripts/fleet/mcp-client.js";
import { LocalModel } from "../src/features/recall/embeddings/local/local-model.js";
import { LIMITS } from "../src/limits.js";
import { race } from "./harness/race.js";
import { Corpus } from "./recall/corpus.js";
import { readLabelled } from "./recall/labelled.js";

const options = new Command("bench/model.ts")
  .option("--size <count>", "memories", Number, 10_000)
  .option("--model-dir <dir>", "keep the model here between runs")
  .parse()
  .opts();
const IDLE_SECONDS = 10;
const SERVERS = 8;

const home = mkdtempSync(join(tmpdir(), "fleetmem-model-"));
const dir = options.modelDir ?? join(home, "embeddings");
const identity = { agent: "bench", workspace: "ops", session: "bench" };

/** The resident megabytes of each of this home's model processes, by id. */
function modelProcesses(): Map<number, number> {
  const found = new Map<number, number>();
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      if (!readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(`model-process.js\0${home}\0`)) continue;
      found.set(Number(pid), Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024);
    } catch {
      // It has just ended.
    }
  }
  return found;
}

async function until(isDone: () => boolean | Promise<boolean>, what: string): Promise<number> {
  const start = performance.now();
  while (!(await isDone())) {
    assert(performance.now() - start < 120_000, what);
    await pause(100);
  }
  return (performance.now() - start) / 1000;
}

const node = await open({ home });
try {
  const agent = node.as(identity);
  // The questions are real English, so that they have the usual number of tokens. Made-up words fill the rest.
  const { notes, questions } = readLabelled(join(import.meta.dirname, "recall", "facts"));
  const filling = new Corpus()
    .grow(options.size - notes.length)
    .map(({ text, session, subject }) => ({ text: text.slice(0, 100), session, subject }));
  const records = [...filling, ...notes.map(({ text, session, subject, at }) => ({ text, session, subject, at }))];
  while (records.length > 0) await agent.import({ records: records.splice(0, 500), allowSecret: true });
  await node.configSet({ key: "embeddings.dir", value: dir });
  await node.configSet({ key: "embeddings.idle", value: `${IDLE_SECONDS}s` });
  const { model } = await node.embeddingsOn({});
  const embeddedIn = performance.now();
  while ((await node.status()).embeddings.pending > 0) await pause(1000);
  console.log(`Embedded ${options.size} memories in ${((performance.now() - embeddedIn) / 1000).toFixed(0)} s`);

  const bare = new LocalModel({ model: String(model), dir, home, idleMs: IDLE_SECONDS * 1000 });
  const alive = setInterval(() => {}, 1000);
  let turn = 0;
  const next = (): string => questions[turn++ % questions.length]?.query ?? "";
  const { hybrid, text, alone } = await race(
    { rounds: 2 * questions.length, warmUp: questions.length, next },
    {
      hybrid: { run: async (query) => (await agent.recall({ query })).mode === "hybrid", least: 0.5 },
      text: { run: async (query) => (await agent.recall({ query, mode: "text" })).mode === "text" },
      alone: { run: async (query) => (await bare.embed([query], new AbortController().signal)).length },
    },
  );
  clearInterval(alive);
  bare.close();
  const ms = ({ median }: { median: number }): string => `${median.toFixed(1)} ms`;
  console.log(
    `Warm hybrid recall ${ms(hybrid)}: ${(hybrid.median / alone.median).toFixed(2)} times its embedding alone, ${ms(alone)}. Text recall ${ms(text)}`,
  );
  console.log(
    `The idle process left after ${(await until(() => modelProcesses().size === 0, "the idle process leaves")).toFixed(0)} s`,
  );

  const args = ["--home", home, "--agent", "bench", "--workspace", "ops"];
  const servers = await Promise.all(Array.from({ length: SERVERS }, () => connectAgent(args, {})));
  const areHybrid = async (): Promise<boolean> =>
    (await Promise.all(servers.map((server) => server.data("recall", { query: next() })))).every(
      ({ mode }) => mode === "hybrid",
    );
  await until(areHybrid, "every server gets the model");
  await until(() => modelProcesses().size === 1, "one process holds the model");
  const [[pid, megabytes]] = [...modelProcesses()] as [[number, number]];
  console.log(`${SERVERS} MCP servers, started together, hold one model process of ${megabytes.toFixed(0)} MB`);
  await Promise.all(servers.map((server) => server.close()));

  process.kill(pid, "SIGSTOP");
  try {
    const waits: number[] = [];
    for (const { text: note, subject } of notes.slice(0, 20)) {
      const start = performance.now();
      assert(
        (await agent.remember({ text: `Again: ${note}`, subject, similar: true })).similar?.length,
        "words find the note",
      );
      waits.push(performance.now() - start);
    }
    console.log(
      `With the model stopped, the longest write with similar took ${Math.max(...waits).toFixed(0)} ms; it waits ${LIMITS.similarEmbeddingMs} ms`,
    );
  } finally {
    process.kill(pid, "SIGKILL");
  }
  const files = readdirSync("dist").filter((name) => /^(onnx-|model-process)/.test(name));
  console.log(
    `The runtime adds ${(files.reduce((sum, name) => sum + statSync(join("dist", name)).size, 0) / 1e6).toFixed(1)} MB to an install`,
  );
} finally {
  await node.close();
  rmSync(home, { recursive: true, force: true });
}
