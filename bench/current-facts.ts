// Whether recall gives the fact that is true now, on notes that go out of date. See docs/current-facts.md.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { Command } from "commander";
import { LIMITS } from "../src/limits.js";
import { openNode } from "../src/node.js";
import { type Question, readLabelled } from "./recall/labelled.js";
import { mean } from "./recall/scores.js";

const SETS = ["facts", "changing", "reworded"].map((name) => join(import.meta.dirname, "recall", name));
const command = new Command("bench/current-facts.ts")
  .argument("[folders...]", "each holds memories.jsonl and questions.jsonl", SETS)
  .option("--embeddings", "use the local model")
  .option("--model-dir <dir>", "keep the model here between runs")
  .option("--json", "print JSON instead of a table")
  .parse();
const options = command.opts();

// This measures answers, so a busy machine must not make a call give up on the model.
Object.assign(LIMITS, { queryEmbeddingMs: LIMITS.embedderRequestMs, similarEmbeddingMs: LIMITS.embedderRequestMs });

const refsOf = (memories: readonly { meta: Record<string, unknown> }[] = []): string[] =>
  memories.map(({ meta }) => String(meta.ref));

async function measure(folder: string): Promise<Record<string, number>> {
  const { notes, questions, unanswered } = readLabelled(folder);
  const home = mkdtempSync(join(tmpdir(), "fleetmem-facts-"));
  const node = openNode({ home });
  const outcomes: Record<string, number[]> = {};
  const count = (name: string, isRight: boolean): void => {
    outcomes[name] = [...(outcomes[name] ?? []), Number(isRight)];
  };
  try {
    if (options.modelDir) await node.call("configSet", { key: "embeddings.dir", value: options.modelDir }, {});
    if (options.embeddings) await node.call("embeddingsOn", {}, {});
    const similar = new Map<string, string[]>();
    for (const { text, at, meta, ...caller } of notes) {
      const saved = await node.call("remember", { text, at, meta, similar: true, allowSecret: true }, caller);
      similar.set(caller.workspace + meta.ref, refsOf(saved.similar));
      if (options.embeddings) await node.call("embeddingsRun", {}, {});
    }
    const ask = ({ query, workspace }: Question) => node.call("recall", { query }, { workspace });
    for (const question of questions) {
      const { workspace, evidence, stale = [], category } = question;
      const { results, match, notice } = await ask(question);
      if (notice) throw new Error(notice);
      const place = refsOf(results).findIndex((ref) => evidence.includes(ref));
      count("first", place === 0);
      count("five", place >= 0 && place < 5);
      count(String(category), place === 0);
      if (place === 0) count("strong if right", match === "strong");
      if (category === "changed")
        count(
          "similar",
          stale.some((ref) => similar.get(workspace + evidence[0])?.includes(ref)),
        );
    }
    for (const question of unanswered) count("not strong if none", (await ask(question)).match !== "strong");
  } finally {
    await node.close();
    rmSync(home, { recursive: true, force: true });
  }
  return Object.fromEntries(Object.entries(outcomes).map(([name, values]) => [name, Number(mean(values).toFixed(2))]));
}

const rows: Record<string, Record<string, number>> = {};
for (const folder of command.processedArgs[0]) rows[basename(folder)] = await measure(folder);
if (options.json) console.log(JSON.stringify(rows));
else console.table(rows);
