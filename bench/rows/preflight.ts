import { execFileSync } from "node:child_process";
import { LIMITS } from "../../src/limits.js";
import type { Bench } from "../harness/bench.js";
import { openHome } from "../harness/product.js";
import { EMPTY_NODE, printed } from "../harness/programs.js";
import { race } from "../harness/race.js";
import { cost, type Row } from "../harness/row.js";
import { copyFolder } from "../harness/stock.js";
import { Corpus } from "../recall/corpus.js";

const NOTES = 5000;
const COMMITS_A_NOTE = 4;
const LINES_MOST = 30;
const FOLDERS = ["tasks", "journal", "knowledge", "email", "messages", "tweets", "state/dispatches"];
/** One text in this many has a marker, and as many have a word that only looks like the start of one. */
const MARKED = 100;
const AUTHORS = [
  { author: "writer3", who: "an active author", hasCommits: true },
  { author: "founder", who: "an author of only the oldest commits", hasCommits: true },
  { author: "coder", who: "an author with no commit in the folders", hasCommits: false },
];

function marked(text: string, number: number): string {
  return text + ([`\nPENDING REPLY to thread ${number}`, "\nTODO: tidy this up"][number % MARKED] ?? "");
}

/** Notes of about 1.3 KB. `founder` made only the first commits, and `coder` a tenth of all, none under the folders. */
function makeRepository(repo: string, notes: number): void {
  const corpus = new Corpus();
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;
  const commits: string[] = [];
  for (let number = 0, written = 0; number < notes * COMMITS_A_NOTE; number++) {
    const author = number < 3 ? "founder" : number % 10 === 9 ? "coder" : `writer${number % 7}`;
    const note = author === "coder" ? 0 : written++ % notes;
    const path = author === "coder" ? `src/${number % 200}.c` : `${FOLDERS[note % FOLDERS.length]}/note-${note}.md`;
    const text = corpus.grow(8).map((paragraph) => paragraph.text);
    const committer = `committer ${author} <${author}@example.com> ${1_700_000_000 + number * 600} +0000`;
    const change = `M 100644 inline ${path}\n${data(marked(text.join("\n\n"), note))}`;
    commits.push(`commit refs/heads/main\n${committer}\n${data(`docs: update ${path}`)}${change}`);
  }
  execFileSync("git", ["init", "-q", "-b", "main", repo]);
  execFileSync("git", ["fast-import", "--quiet"], { cwd: repo, input: commits.join("") });
  execFileSync("git", ["reset", "-q", "--hard"], { cwd: repo });
}

async function fillHome(home: string, size: number): Promise<void> {
  const node = await openHome(home);
  const corpus = new Corpus();
  for (let first = 0; first < size; first += LIMITS.importBatchRecords) {
    const records = corpus
      .grow(Math.min(LIMITS.importBatchRecords, size - first))
      .map(({ text, session, subject }, index) => ({ text: marked(text, first + index), session, subject }));
    await node.import({ records });
  }
  for (let number = 0; number < 50; number++) {
    await node.decide({ decision: `Use queue ${number}`, rationale: "It is idle." });
    await node.stateWrite({ path: `active/${number}.md`, text: "In progress." });
    await node.as({ agent: "pm" }).statePropose({ path: `active/${number}.md`, text: "Done." });
  }
  await node.close();
}

/** The command, in a repository with many notes and a long history. */
export async function* preflight(bench: Bench): AsyncIterable<Row> {
  const { stock, bulkSizes } = bench.plan;
  const [size, notes, home] = [bulkSizes.at(-1) as number, bench.rounds(NOTES), bench.emptyHome()];
  const repo = await stock.folder(`repository-${notes}`, (dir) => makeRepository(dir, notes));
  const filled = await stock.folder(`marked-${size}-${await stock.schemaDigest()}`, (dir) => fillHome(dir, size));
  copyFolder(filled, home.dir);
  const expected = Math.ceil(notes / MARKED) + Math.ceil(size / MARKED);

  for (const { author, who, hasCommits } of AUTHORS) {
    const args = ["preflight", "--author", author];
    const { markers, more, artifacts, warnings, text } = JSON.parse(printed(home, [...args, "--json"], repo));
    const isRight = artifacts.some(({ kind }: { kind: string }) => kind === "commit") === hasCommits;
    if (markers.length + more.markers !== expected || !isRight || warnings.length > 0) {
      throw new Error(`Wrong for ${who}, with ${markers.length + more.markers} of ${expected} markers.`);
    }
    const shown = text.trimEnd();
    if (shown.split("\n").length > LINES_MOST) throw new Error(`The preflight is over ${LINES_MOST} lines.`);
    const ours = { run: () => printed(home, args, repo).trimEnd() === shown };
    const timings = await race({ rounds: bench.rounds(21), warmUp: 1 }, { ours, theirs: EMPTY_NODE });
    yield cost({ work: `\`preflight\`, ${who}`, size, against: "empty Node process", ...timings }, 6);
  }
}
