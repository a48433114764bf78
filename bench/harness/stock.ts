import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { CLI } from "../../scripts/fleet/processes.js";
import { BareFts } from "../recall/bare.js";
import { type Asked, Corpus, type Written } from "../recall/corpus.js";
import { openHome } from "./product.js";

const QUESTIONS = 2000;
const LINES_A_WRITE = 10_000;

export const filesIn = (dir: string): string[] =>
  fs
    .readdirSync(dir, { recursive: true, encoding: "utf8" })
    .map((name) => join(dir, name))
    .filter((path) => fs.statSync(path).isFile());

export const bytesIn = (dir: string): number => filesIn(dir).reduce((sum, file) => sum + fs.statSync(file).size, 0);

/** Copies a folder to the disk itself, so that no timed write waits behind the copy. */
export function copyFolder(from: string, to: string): string {
  fs.cpSync(from, to, { recursive: true });
  for (const file of filesIn(to)) {
    const descriptor = fs.openSync(file, "r+");
    fs.fsyncSync(descriptor);
    fs.closeSync(descriptor);
  }
  return to;
}

/** Stores that are filled once, kept in one folder, and copied for each use. */
export class Stock {
  private readonly schemas = new Map<string, string>();

  constructor(private readonly dir: string) {}

  /** The folder of that name, which `fill` fills if it is new. One that was left half full is filled again. */
  async folder(name: string, fill: (dir: string) => unknown): Promise<string> {
    const dir = join(this.dir, name);
    if (fs.existsSync(dir)) return dir;
    console.error(`Preparing ${name}`);
    const draft = `${dir}.${process.pid}`;
    fs.mkdirSync(draft, { recursive: true });
    await fill(draft);
    fs.renameSync(draft, dir);
    return dir;
  }

  /** JSON Lines, as `import` takes them. */
  async file(size: number): Promise<string> {
    return join(await this.corpus(size), "memories.jsonl");
  }

  async memories(size: number): Promise<Written[]> {
    const lines = fs.readFileSync(await this.file(size), "utf8");
    return lines
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  }

  /** Gives the next question each time that it is called. */
  async questions(size: number, kind: "plain" | "typos" = "plain"): Promise<() => Asked> {
    const asked: Asked[] = JSON.parse(fs.readFileSync(join(await this.corpus(size), `${kind}.json`), "utf8"));
    let count = 0;
    return () => asked[count++ % asked.length] as Asked;
  }

  /** Filled by the build that has this command. */
  async home(size: number, cli = CLI): Promise<string> {
    return this.folder(`home-${size}-${await this.schemaDigest(cli)}`, async (dir) => {
      const node = await openHome(dir, cli);
      const { imported } = await node.importFile(await this.file(size));
      await node.close();
      if (imported !== size) throw new Error(`Only ${imported} of ${size} memories were imported.`);
    });
  }

  /** Holds `bare.db`. */
  bare(size: number): Promise<string> {
    return this.folder(`bare-${size}`, async (dir) => {
      const bare = new BareFts(join(dir, "bare.db"));
      bare.add((await this.memories(size)).map(({ text }) => text));
      bare.close();
    });
  }

  /** A kept home is of no use once the schema has changed. */
  async schemaDigest(cli = CLI): Promise<string> {
    const known = this.schemas.get(cli);
    if (known) return known;
    fs.mkdirSync(this.dir, { recursive: true });
    const home = fs.mkdtempSync(join(this.dir, "empty-"));
    await (await openHome(home, cli)).close();
    const db = new Sqlite(filesIn(home).find((file) => file.endsWith(".db")));
    const tables = db.prepare("SELECT sql FROM sqlite_schema ORDER BY name").pluck().all();
    db.close();
    fs.rmSync(home, { recursive: true });
    const digest = createHash("sha256").update(tables.join()).digest("hex").slice(0, 8);
    this.schemas.set(cli, digest);
    return digest;
  }

  private corpus(size: number): Promise<string> {
    return this.folder(`corpus-${size}`, (dir) => {
      const corpus = new Corpus();
      for (let written = 0; written < size; written += LINES_A_WRITE) {
        const memories = corpus.grow(Math.min(LINES_A_WRITE, size - written));
        const lines = memories.map((memory) => `${JSON.stringify({ ...memory, at: new Date(memory.at) })}\n`);
        fs.appendFileSync(join(dir, "memories.jsonl"), lines.join(""));
      }
      for (const kind of ["plain", "typos"]) {
        const asked = Array.from({ length: QUESTIONS }, () => corpus.question(kind === "typos"));
        fs.writeFileSync(join(dir, `${kind}.json`), JSON.stringify(asked));
      }
    });
  }
}
