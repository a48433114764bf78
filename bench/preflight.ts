// The built command's preflight beside an empty Node process, taking turns so that both meet the same load.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { CLI, cleanEnv } from "../scripts/fleet/processes.js";
import { LIMITS } from "../src/limits.js";
import { openNode } from "../src/node.js";
import { Corpus } from "./recall/corpus.js";
import { percentile } from "./recall/scores.js";

const options = new Command("bench/preflight.ts")
  .option("--notes <count>", "notes in the repository", "5000")
  .option("--commits <count>", "commits in its history", "20000")
  .option("--memories <count>", "memories in the workspace", "100000")
  .option("--rounds <count>", "timed runs for each row", "21")
  .option("--dir <dir>", "keep the repository and the home here, and reuse them")
  .option("--json", "print JSON instead of a table")
  .parse()
  .opts();

const TARGET = { ratio: 6, lines: 30 };
const FOLDERS = ["tasks", "journal", "knowledge", "email", "messages", "tweets", "state/dispatches"];
const IDENTITY = { agent: "builder", workspace: "ops", session: "bench" };
const [NOTES, COMMITS, MEMORIES] = [Number(options.notes), Number(options.commits), Number(options.memories)];
/** One text in this many has a marker, and as many have a word that only looks like the start of one. */
const MARKED = 100;

const dir: string = options.dir ?? mkdtempSync(join(tmpdir(), "fleetmem-bench-"));
const [repo, home] = [join(dir, "repo"), join(dir, "home")];
const env = cleanEnv({
  HOME: dir,
  FLEETMEM_HOME: home,
  FLEETMEM_AGENT: "builder",
  FLEETMEM_WORKSPACE: "ops",
  // Extra certificates can double the start of an empty process, which would flatter the ratio.
  NODE_EXTRA_CA_CERTS: undefined,
});

function marked(text: string, number: number): string {
  return text + ([`\nPENDING REPLY to thread ${number}`, "\nTODO: tidy this up"][number % MARKED] ?? "");
}

/** Notes of about 1.3 KB. `founder` made only the first commits, and `coder` a tenth of all, none under the folders. */
function makeRepository(): void {
  const corpus = new Corpus();
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const commits: string[] = [];
  for (let number = 0, written = 0; number < COMMITS; number++) {
    const author = number < 3 ? "founder" : number % 10 === 9 ? "coder" : `writer${number % 7}`;
    const note = author === "coder" ? 0 : written++ % NOTES;
    const path = author === "coder" ? `src/${number % 200}.c` : `${FOLDERS[note % FOLDERS.length]}/note-${note}.md`;
    const text = corpus.grow(8).map((paragraph) => paragraph.text);
    const committer = `committer ${author} <${author}@example.com> ${1_700_000_000 + number * 600} +0000`;
    const change = `M 100644 inline ${path}\n${data(marked(text.join("\n\n"), note))}`;
    commits.push(`commit refs/heads/main\n${committer}\n${data(`docs: update ${path}`)}${change}`);
  }
  execFileSync("git", ["init", "-q", "-b", "main", repo], { env });
  execFileSync("git", ["fast-import", "--quiet"], { cwd: repo, env, input: commits.join("") });
  execFileSync("git", ["reset", "-q", "--hard"], { cwd: repo, env });
}

async function makeHome(): Promise<void> {
  const node = openNode({ home });
  const corpus = new Corpus();
  for (let first = 0; first < MEMORIES; first += LIMITS.importBatchRecords) {
    const records = corpus
      .grow(Math.min(LIMITS.importBatchRecords, MEMORIES - first))
      .map(({ text, session, subject }, index) => ({ text: marked(text, first + index), session, subject }));
    await node.call("import", { records }, IDENTITY);
  }
  for (let number = 0; number < 50; number++) {
    await node.call("decide", { decision: `Use queue ${number}`, rationale: "It is idle." }, IDENTITY);
    await node.call("stateWrite", { path: `active/${number}.md`, text: "In progress." }, IDENTITY);
    await node.call("statePropose", { path: `active/${number}.md`, text: "Done." }, { ...IDENTITY, agent: "pm" });
  }
  const { total } = await node.call("list", { limit: 1 }, IDENTITY);
  if (total !== MEMORIES) throw new Error(`The home has ${total} memories.`);
  await node.close();
}

function timed(args: string[]): { ms: number; output: string } {
  const start = performance.now();
  const output = execFileSync(process.execPath, args, { cwd: repo, env, encoding: "utf8" });
  return { ms: performance.now() - start, output };
}

function measure(situation: string, author: string, hasCommits: boolean): Record<string, string | number | boolean> {
  const args = [CLI, "preflight", "--author", author];
  const { markers, more, artifacts, warnings } = JSON.parse(timed([...args, "--json"]).output);
  const expected = Math.ceil(NOTES / MARKED) + Math.ceil(MEMORIES / MARKED);
  const isRight = artifacts.some(({ kind }: { kind: string }) => kind === "commit") === hasCommits;
  if (markers.length + more.markers !== expected || !isRight || warnings.length > 0) {
    throw new Error(`${situation}: wrong answer, with ${markers.length + more.markers} of ${expected} markers.`);
  }
  const rounds = Array.from({ length: Number(options.rounds) }, () => [timed(["-e", ""]), timed(args)] as const);
  const [emptyMs = 0, preflightMs = 0] = [0, 1].map((side) =>
    percentile(
      rounds.map((round) => round[side]?.ms ?? 0),
      0.5,
    ),
  );
  const lines = Math.max(...rounds.map(([, { output }]) => output.trimEnd().split("\n").length));
  const ratio = Number((preflightMs / emptyMs).toFixed(2));
  const met = ratio <= TARGET.ratio && lines <= TARGET.lines;
  return { situation, preflightMs: Math.round(preflightMs), emptyMs: Math.round(emptyMs), ratio, lines, met };
}

try {
  mkdirSync(dir, { recursive: true });
  if (mkdirSync(repo, { recursive: true })) {
    makeRepository();
    await makeHome();
  }
  const rows = [
    measure("an active author", "writer3", true),
    measure("an author whose only commits are the oldest", "founder", true),
    measure("an author with many commits, none in the folders", "coder", false),
  ];
  if (options.json) console.log(JSON.stringify(rows));
  else console.table(rows);
  process.exitCode = rows.every(({ met }) => met) ? 0 : 1;
} finally {
  if (!options.dir) rmSync(dir, { recursive: true, force: true });
}
