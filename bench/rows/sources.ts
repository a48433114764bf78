import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { peakProbe } from "../../scripts/fleet/peak.js";
import { startCli } from "../../scripts/fleet/processes.js";
import type { Bench } from "../harness/bench.js";
import { newMemory } from "../harness/product.js";
import { race } from "../harness/race.js";
import { amount, cost, type Row, speed } from "../harness/row.js";

const TRANSCRIPT_BYTES = 1e9;
const TURNS_A_SESSION = 20;
const TOOLS_A_TURN = 12;
const PROJECTS = 10;
const NOTES = 5000;
const NOTES_A_FOLDER = 100;

const sentences = (count: number): string[] => Array.from({ length: count }, () => newMemory().text);

/** The lines of a session, in Claude Code's shape. Each tool's output stands twice, as it does there. */
function* sessionLines(number: number, cwd: string, output: string): Iterable<string> {
  let atMs = Date.UTC(2026, 0, 1) + number * 3_600_000;
  const line = (type: string, content: unknown, more = {}): string => {
    atMs += 5000;
    const place = { parentUuid: crypto.randomUUID(), isSidechain: false, cwd, sessionId: `session-${number}` };
    const said = { gitBranch: "main", type, message: { role: type, content }, uuid: crypto.randomUUID() };
    return `${JSON.stringify({ ...place, ...said, timestamp: new Date(atMs).toISOString(), ...more })}\n`;
  };
  for (let turn = 0; turn < TURNS_A_SESSION; turn++) {
    yield line("user", sentences(2).join(" "));
    for (let tool = 0; tool < TOOLS_A_TURN; tool++) {
      const input = { file_path: join(cwd, `src/file-${tool}.ts`) };
      yield line("assistant", [{ type: "tool_use", id: `use-${tool}`, name: tool % 4 ? "Read" : "Edit", input }]);
      const result = { type: "tool_result", tool_use_id: `use-${tool}`, content: output };
      yield line("user", [result], { toolUseResult: { stdout: output } });
    }
    yield line("assistant", [{ type: "text", text: sentences(6).join(" ") }]);
  }
}

/** Returns how many turns it wrote. */
function writeTranscripts(dir: string, bytes: number): number {
  const output = sentences(24).join(';\n  "a" → ');
  let sessions = 0;
  for (let written = 0; written < bytes; sessions++) {
    const project = `project-${sessions % PROJECTS}`;
    const file = Buffer.from([...sessionLines(sessions, `/gone/${project}`, output)].join(""));
    mkdirSync(join(dir, project), { recursive: true });
    writeFileSync(join(dir, project, `session-${sessions}.jsonl`), file);
    written += file.length;
  }
  return sessions * TURNS_A_SESSION;
}

const PARSE_EACH_LINE = `
  const { readdirSync, readFileSync } = require("node:fs");
  let prompts = 0;
  for (const name of readdirSync(process.argv[1], { recursive: true }).filter((name) => name.endsWith(".jsonl")))
    for (const line of readFileSync(process.argv[1] + "/" + name, "utf8").split("\\n"))
      if (line && typeof JSON.parse(line).message.content === "string") prompts++;
  console.log(prompts);`;

export async function* transcripts(bench: Bench): AsyncIterable<Row> {
  const [dir, bytes] = [bench.scratch(), TRANSCRIPT_BYTES * bench.plan.effort ** 2];
  const size = writeTranscripts(dir, bytes);
  const probe = peakProbe(bench.scratch());
  let peakBytes = 0;
  const run = async (): Promise<boolean> => {
    const args = ["import", dir, "--format", "claude-code", "--json", "--home", bench.scratch()];
    const { json } = await startCli(args, { env: { HOME: bench.scratch(), ...probe.env } }).exited;
    peakBytes = Math.max(peakBytes, probe.peakBytes());
    return json.imported === size;
  };
  const parse = async (): Promise<boolean> =>
    Number((await promisify(execFile)(process.execPath, ["-e", PARSE_EACH_LINE, dir])).stdout) === size;
  const timings = await race({ rounds: bench.rounds(2), warmUp: 0 }, { ours: { run }, theirs: { run: parse } });
  const work = `Import of transcripts, ${Math.round(bytes / 1e6)} MB`;
  yield speed({ work, size, against: "parsing their JSON", ...timings }, 0.2);
  yield amount({ work: `${work}, peak resident memory`, size }, peakBytes / 1e6, "MB", 300);
}

export async function* syncing(bench: Bench): AsyncIterable<Row> {
  const [dir, size, home] = [bench.scratch(), bench.rounds(NOTES), bench.emptyHome()];
  const node = await bench.open(home);
  for (let note = 0; note < size; note++) {
    const folder = join(dir, `topic-${Math.floor(note / NOTES_A_FOLDER)}`);
    const [lead, ...points] = sentences(5);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${note}.md`), `# Note ${note}\n\n${lead}.\n\n## Points\n\n- ${points.join("\n- ")}\n`);
  }
  const { imported } = await node.importFile(dir, { sync: true });
  const written = (): number => statSync(join(home.dir, "fleetmem.db-wal")).mtimeMs;
  const before = written();
  const read = (): boolean => {
    const names = readdirSync(dir, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".md"));
    return names.filter((name) => readFileSync(join(dir, name), "utf8").length > 0).length === size;
  };
  const timings = await race(
    { rounds: bench.rounds(20) },
    {
      ours: { run: async () => (await node.importFile(dir, { sync: true })).unchanged === imported },
      theirs: { run: read },
    },
  );
  if (before !== written()) throw new Error("A sync of an unchanged folder wrote something.");
  yield cost({ work: "Sync of an unchanged folder of notes", size, against: "reading its files", ...timings }, 3);
}
