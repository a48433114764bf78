// How well recall finds the labelled answers in a folder of memories.jsonl and questions.jsonl. See docs/recall.md.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import type { Mode } from "../src/features/recall/embeddings/meaning.js";
import { Scope } from "../src/features/recall/index/scope.js";
import { TermLookup } from "../src/features/recall/index/term-lookup.js";
import { diversified } from "../src/features/recall/ranking/order.js";
import { type Evidence, rank } from "../src/features/recall/ranking/rank.js";
import { WEIGHTS, type Weights } from "../src/features/recall/ranking/weights.js";
import { recallRecords } from "../src/features/recall/recall.js";
import { Search } from "../src/features/recall/search.js";
import { workspaceName } from "../src/names.js";
import { type Node, openNode } from "../src/node.js";
import type { RecordState } from "../src/records/model.js";
import { listingOf } from "../src/records/record.js";
import { Replacements } from "../src/records/replacements.js";
import type { Memory } from "../src/records/report.js";
import { BareFts } from "./recall/bare.js";
import { dealt, type Note, type Question, readLabelled } from "./recall/labelled.js";
import { ask, byCategory, DEPTH, type Outcome, type Ranker, summary } from "./recall/scores.js";
import { leaveOneOut } from "./recall/tuning.js";

const command = new Command("bench/recall.ts")
  .argument(
    "[folder]",
    "holds memories.jsonl and questions.jsonl",
    fileURLToPath(new URL("recall/notes", import.meta.url)),
  )
  .option("--deal", "shuffle the memories among the sessions first")
  .option("--embeddings", "also measure semantic and hybrid recall, with a local model")
  .option("--url <url>", "with --embeddings: use this server instead")
  .option("--model <name>", "with --embeddings: use this model")
  .option("--model-dir <dir>", "keep the model here between runs")
  .option("--no-ablation", "skip switching each signal off")
  .option("--tune", "also fit the weights from scratch, leaving one workspace out")
  .option("--json", "print JSON instead of tables")
  .parse();
const options = command.opts();

const refOf = (memory: Memory | undefined): string => String(memory?.meta.ref);

const labelOf = (record: RecordState): string => String(listingOf(record)?.meta?.ref);

function bareRanker(notes: readonly Note[]): Ranker {
  const workspaces = new Map(
    [...new Set(notes.map(({ workspace }) => workspace))].map((name) => {
      const own = notes.filter(({ workspace }) => workspace === name);
      const index = new BareFts();
      index.add(own.map(({ text }) => text));
      return [name, (query: string) => index.search(query).map(({ rowid }) => (own[rowid - 1] as Note).meta.ref)];
    }),
  );
  return ({ workspace, query }) => workspaces.get(workspace)?.(query) ?? [];
}

/** The operation that users call. */
function rankerIn(node: Node, mode: Mode): Ranker {
  return async ({ workspace, query }) => {
    const answer = await node.call("recall", { query, mode, limit: DEPTH }, { workspace });
    if (answer.notice) throw new Error(answer.notice);
    return answer.results.map(refOf);
  };
}

/** Text recall beneath the operation, where the weights can be changed. */
function rankerWith({ parts }: Node, weights: Weights): Ranker {
  return ({ workspace, query }) => {
    const log = parts.records.logOf(workspaceName(workspace));
    const request = {
      text: query,
      logs: log ? [log] : [],
      filters: {},
      limit: DEPTH,
      nowMs: parts.clock.now(),
      weights,
    };
    return parts.store.read(() => recallRecords(parts, request).found.map(({ record }) => labelOf(record)));
  };
}

/** For fitting: each question's evidence is gathered once, and only ranked again. */
function reranker({ parts }: Node, questions: readonly Question[]): (weights: Weights) => Ranker {
  const { store, records, clock } = parts;
  const gather = ({ workspace, query }: Question): Evidence => {
    const scope = new Scope(store, [records.logOf(workspaceName(workspace)) ?? 0], {}, clock.now());
    return new Search(records, new TermLookup(store, scope.logs), new Replacements(store, clock.now())).gather({
      text: query,
      scope,
      limit: DEPTH,
      nowMs: clock.now(),
    });
  };
  const gathered = new Map(questions.map((question) => [question, gather(question)]));
  const refs = store.sql<number>("SELECT ref FROM records").pluck().all();
  const labels = new Map(refs.map((ref) => [ref, labelOf(records.load(ref) as RecordState)]));
  return (weights) => (question) =>
    diversified(rank(gathered.get(question) as Evidence, weights), DEPTH, weights).map(({ candidate }) =>
      String(labels.get(candidate.ref)),
    );
}

async function embedAll(node: Node): Promise<void> {
  if (options.modelDir) await node.call("configSet", { key: "embeddings.dir", value: options.modelDir }, {});
  await node.call("embeddingsOn", { url: options.url, model: options.model }, {});
  const { failed } = await node.call("embeddingsRun", {}, {});
  if (failed > 0) throw new Error(`${failed} memories could not be embedded.`);
}

function print(results: Record<string, Outcome[]>, fitted: Record<string, Weights>): void {
  const rankers = Object.entries(results).map(([name, outcomes]) => ({
    name,
    all: summary(outcomes),
    categories: byCategory(outcomes),
  }));
  if (options.json) {
    console.log(JSON.stringify({ rankers, fitted }));
    return;
  }
  console.table(Object.fromEntries(rankers.map(({ name, all }) => [name, all])));
  for (const measure of ["recall@10", "nDCG@10", "median ms"]) {
    console.log(`${measure} by category`);
    const row = (categories: Record<string, Record<string, number>>): object =>
      Object.fromEntries(Object.entries(categories).map(([category, scores]) => [category, scores[measure]]));
    console.table(Object.fromEntries(rankers.map(({ name, categories }) => [name, row(categories)])));
  }
  if (options.tune) console.table(fitted);
}

const labelled = readLabelled(command.processedArgs[0]);
const notes = options.deal ? dealt(labelled.notes) : labelled.notes;
const { questions } = labelled;
const home = mkdtempSync(join(tmpdir(), "fleetmem-recall-"));
const node = openNode({ home });
try {
  for (const [line, { text, at, meta, workspace, agent, session, subject }] of notes.entries()) {
    await node.call(
      "remember",
      { text, at, meta, key: `line-${line}`, allowSecret: true },
      { workspace, agent, session, subject },
    );
  }
  const results: Record<string, Outcome[]> = {
    "stemmed FTS5 BM25": await ask(questions, bareRanker(notes)),
    text: await ask(questions, rankerIn(node, "text")),
  };
  for (const signal of options.ablation ? Object.keys(WEIGHTS) : []) {
    if (["meaning", "meaningInTalk", "superseded", "stopWord", "compared"].includes(signal)) continue;
    results[`text without ${signal}`] = await ask(questions, rankerWith(node, { ...WEIGHTS, [signal]: 0 }));
  }
  const folds = options.tune ? await leaveOneOut(questions, reranker(node, questions)) : [];
  if (options.tune) results["text, each workspace held out"] = folds.flatMap(({ outcomes }) => outcomes);
  if (options.embeddings) {
    await embedAll(node);
    results.semantic = await ask(questions, rankerIn(node, "semantic"));
    results.hybrid = await ask(questions, rankerIn(node, "hybrid"));
  }
  print(results, Object.fromEntries(folds.map(({ heldOut, weights }) => [`without ${heldOut}`, weights])));
} finally {
  await node.close();
  rmSync(home, { recursive: true, force: true });
}
