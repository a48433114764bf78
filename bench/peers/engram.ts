import { writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { connectServer } from "../../scripts/fleet/mcp-client.js";
import type { Bench } from "../harness/bench.js";
import { IDENTITY } from "../harness/product.js";
import { keywordsOf, type Written } from "../recall/corpus.js";
import { Native, type Program, shows } from "./program.js";

const project = IDENTITY.workspace;

function exportOf(memories: readonly Written[]): object {
  const timeOf = (at: number): string => new Date(at).toISOString();
  const starts = new Map(memories.toReversed().map(({ session, at }) => [session, timeOf(at)]));
  return {
    sessions: [...starts].map(([id, started_at]) => ({ id, project, started_at })),
    observations: memories.map(({ text, subject, session, at }) => ({
      session_id: session,
      type: "manual",
      title: subject,
      content: text,
      project,
      created_at: timeOf(at),
      updated_at: timeOf(at),
    })),
  };
}

/** engram, with one observation for each memory. */
export async function engramOf(bench: Bench, path: string, size: number): Promise<Program> {
  const engram = new Native(path, bench.scratch());
  const file = join(engram.home, "export.json");
  writeFileSync(file, JSON.stringify(exportOf(await bench.plan.stock.memories(size))));
  const report = engram.run(["import", file]);
  if (!new RegExp(`Observations: +${size}\\b`).test(report)) throw new Error(`engram's import fell short: ${report}`);
  // Without statistics, SQLite runs engram's text query once for each row, which takes hundreds of times as long.
  new Sqlite(join(engram.home, ".engram", "engram.db"), { fileMustExist: true }).exec("ANALYZE").close();
  const isSaved = (output: string): boolean => output.startsWith("Memory saved");
  return {
    remember: ({ text, subject }) => isSaved(engram.run(["save", subject, text, "--project", project])),
    recalls: (asked) => shows(engram.run(["search", keywordsOf(asked)]), asked),
    async connect() {
      const { call, close } = await connectServer(["mcp"], engram.env, "ignore", path);
      bench.defer(close);
      return {
        remember: async ({ text, subject }) =>
          isSaved((await call("mem_save", { title: subject, content: text, project })).text),
        recalls: async (asked) => shows((await call("mem_search", { query: keywordsOf(asked) })).text, asked),
        close,
      };
    },
  };
}
