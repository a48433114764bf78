// What the prompt hook offers, when it stays silent, and what episodes cost deliberate memories. See docs/hooks.md.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { Command } from "commander";
import { episodeText } from "../src/features/episodes/turn.js";
import { LIMITS } from "../src/limits.js";
import { type Node, openNode } from "../src/node.js";
import { type Labelled, readLabelled, seeded } from "./recall/labelled.js";
import { mean } from "./recall/scores.js";

const own = (name: string): string => join(import.meta.dirname, "recall", name);
const command = new Command("bench/unasked.ts")
  .argument("[folders...]", "each holds memories.jsonl and questions.jsonl", ["facts", "changing", "reworded"].map(own))
  .option("--everyday <file>", "prompts that call for no memory, one a line", own("everyday.txt"))
  .option("--episodes <count>", "how many episodes to add", "5000")
  .option("--embeddings", "use the local model, already loaded")
  .option("--model-dir <dir>", "keep the model here between runs")
  .option("--faults", "print each miss and each false alarm")
  .option("--json", "print JSON instead of a table")
  .parse();
const options = command.opts();
// This measures answers, so a busy machine must not make a call give up on the model.
Object.assign(LIMITS, { queryEmbeddingMs: LIMITS.embedderRequestMs, promptEmbeddingMs: LIMITS.embedderRequestMs });
const everyday = readFileSync(options.everyday, "utf8").trim().split("\n");
const share = (outcomes: boolean[]): number => Number(mean(outcomes.map(Number)).toFixed(2));

async function importAll(node: Node, records: object[]): Promise<void> {
  for (let start = 0; start < records.length; start += LIMITS.importBatchRecords) {
    const batch = records.slice(start, start + LIMITS.importBatchRecords);
    const { skipped } = await node.call("import", { records: batch, allowSecret: true }, {});
    if (skipped[0]) throw new Error(skipped[0].reason);
  }
}

/** Talk about the project: its own words, in runs of four from its notes. */
function episodes({ notes }: Labelled, count: number): object[] {
  const random = seeded(3);
  const pick = <Item>(items: readonly Item[]): Item => items[Math.floor(random() * items.length)] as Item;
  return Array.from({ length: count }, (_, number) => {
    const { workspace } = pick(notes);
    const texts = notes.filter((note) => note.workspace === workspace).map(({ text }) => text.split(" "));
    const run = (words: string[]): string[] => words.slice(Math.floor(random() * words.length)).slice(0, 4);
    const talk = (runs: number): string => Array.from({ length: runs }, () => run(pick(texts)).join(" ")).join(" ");
    return {
      ...{ kind: "memory", id: number.toString(16).padStart(32, "0"), episode: true, personal: true },
      ...{ workspace: "personal", subject: workspace, agent: "coder", session: `window-${Math.floor(number / 20)}` },
      text: episodeText({ asked: `${pick(everyday)} ${talk(2)}`, answered: talk(8) }),
    };
  });
}

async function measure(folder: string): Promise<Record<string, number>> {
  const set = readLabelled(folder);
  const home = mkdtempSync(join(tmpdir(), "fleetmem-unasked-"));
  const node = openNode({ home });
  const recall = async (query: string, workspace: string, more: object) =>
    (await node.call("recall", { query, also: ["personal"], ...more }, { workspace })).results;
  const offered = (query: string, workspace: string) =>
    recall(query, workspace, { unasked: true, limit: LIMITS.promptMatches });
  const ranking = async (): Promise<{ first: number; five: number }> => {
    const places = [];
    for (const { query, workspace, evidence } of set.questions)
      places.push((await recall(query, workspace, {})).findIndex(({ meta }) => evidence.includes(String(meta.ref))));
    return { first: share(places.map((place) => place === 0)), five: share(places.map((n) => n >= 0 && n < 5)) };
  };
  const embed = async () => options.embeddings && node.call("embeddingsRun", {}, {});
  const outcomes: Record<string, boolean[]> = {};
  const count = (name: string, isRight: boolean, query: string, results: { text: string }[]): void => {
    outcomes[name] = [...(outcomes[name] ?? []), isRight];
    if (!isRight && options.faults) console.error(`${name}: ${query} -> ${results[0]?.text ?? "nothing"}`);
  };
  try {
    await importAll(node, set.notes);
    if (options.modelDir) await node.call("configSet", { key: "embeddings.dir", value: options.modelDir }, {});
    if (options.embeddings) await node.call("embeddingsOn", {}, {});
    await embed();
    for (const { query, workspace, evidence, category } of set.questions) {
      const results = await offered(query, workspace);
      const isFound = results.some(({ meta }) => evidence.includes(String(meta.ref)));
      count(String(category), isFound, query, results);
    }
    const workspaces = [...new Set(set.notes.map(({ workspace }) => workspace))];
    const calledForNothing = [
      ...set.unanswered.map(({ query, workspace }) => ["silent if none", query, workspace]),
      ...workspaces.flatMap((workspace) => everyday.map((query) => ["silent if everyday", query, workspace])),
    ];
    for (const [name = "", query = "", workspace = ""] of calledForNothing) {
      const results = await offered(query, workspace);
      count(name, results.length === 0, query, results);
    }
    const before = await ranking();
    await importAll(node, episodes(set, Number(options.episodes)));
    await embed();
    const after = await ranking();
    const lost = (score: "first" | "five"): number => Number((before[score] - after[score]).toFixed(2));
    const shares = Object.entries(outcomes).map(([name, all]) => [name, share(all)]);
    return { ...Object.fromEntries(shares), "first lost": lost("first"), "five lost": lost("five") };
  } finally {
    await node.close();
    rmSync(home, { recursive: true, force: true });
  }
}

const rows: Record<string, Record<string, number>> = {};
for (const folder of command.processedArgs[0]) rows[basename(folder)] = await measure(folder);
if (options.json) console.log(JSON.stringify(rows));
else console.table(rows);
