import { createWriteStream } from "node:fs";
import { mkdir, readdir, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { FleetmemError, messageOf } from "../../errors.js";
import { flushFolder } from "../../store/folders.js";
import type { Fields } from "./formats/entry.js";

export const EXPORT_FORMATS = ["jsonl", "markdown"] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

/** Calls the `export` operation, of this node or of a remote one. */
export type FetchPage = (after: string | undefined) => Promise<{ records: Fields[]; next: string | null }>;

export type Pages = AsyncIterable<Fields[]>;

export async function* pagesOf(fetchPage: FetchPage): AsyncGenerator<Fields[]> {
  let after: string | undefined;
  do {
    const page = await fetchPage(after);
    yield page.records;
    after = page.next ?? undefined;
  } while (after !== undefined);
}

/** Escapes what JSON allows bare but terminals obey, or other programs take for a line end. */
function jsonLine(record: Fields): string {
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(record).replace(/[\x7f-\x9f\u2028\u2029]/g, escaped);
}

/** The records as one text, a page of them at a time. */
export async function* exportText(pages: Pages, format: ExportFormat): AsyncGenerator<string> {
  const render = format === "jsonl" ? jsonLine : (await import("./formats/markdown-record.js")).markdownPage;
  for await (const records of pages) yield records.map((record) => `${render(record)}\n`).join("");
}

/** Writes a file or, for Markdown at a path that does not end in .md, a folder. Returns the number of records. */
export async function exportTo(path: string, pages: Pages, format: ExportFormat): Promise<number> {
  let count = 0;
  async function* counted(): AsyncGenerator<Fields[]> {
    for await (const records of pages) {
      count += records.length;
      yield records;
    }
  }
  if (format === "markdown" && !/\.(md|markdown)$/i.test(path)) await exportToFolder(counted(), path);
  else await exportToFile(counted(), format, path);
  return count;
}

/** A failed export leaves an earlier one at the same path as it was. */
async function exportToFile(pages: Pages, format: ExportFormat, target: string): Promise<void> {
  const path = await realpath(target).catch(() => target);
  const partial = `${path}.${process.pid}.partial`;
  try {
    // A device or a pipe must be written to, not replaced.
    const existing = await stat(target).catch(() => undefined);
    if (existing && !existing.isFile()) return await pipeline(exportText(pages, format), createWriteStream(target));
    await pipeline(exportText(pages, format), createWriteStream(partial, { mode: 0o600, flush: true }));
    await rename(partial, path);
    flushFolder(dirname(path));
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    throw unwritable(path, error);
  }
}

/** One Markdown file a record. The numbers in their names keep the order, which `import` follows. */
async function exportToFolder(pages: Pages, folder: string): Promise<void> {
  const { markdownPage } = await import("./formats/markdown-record.js");
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    if ((await readdir(folder)).some((name) => !name.startsWith("."))) {
      const hint = "Name a new or empty folder. Files left from an earlier export would bring forgotten records back.";
      throw new FleetmemError("invalid_input", `${folder} is not empty.`, hint);
    }
    let count = 0;
    for await (const records of pages) {
      for (const record of records) {
        const title = slug(record.path ?? record.decision ?? record.title ?? record.subject ?? record.workspace);
        const name = `${String(++count).padStart(8, "0")}-${slug(record.kind)}-${title}.md`;
        await writeFile(join(folder, name), markdownPage(record), { flag: "wx" });
      }
    }
  } catch (error) {
    throw unwritable(folder, error);
  }
}

/** Letters and digits only, so that no record can name a place outside the folder. */
function slug(text: unknown): string {
  const words =
    String(text)
      .replace(/\.md$/, "")
      .toLowerCase()
      .match(/[\p{L}\d]+/gu) ?? [];
  return [...words.join("-")].slice(0, 40).join("");
}

function unwritable(path: string, error: unknown): FleetmemError {
  if (error instanceof FleetmemError) return error;
  const hint = "Check that its folder exists, that you may write there, and that the disk has room.";
  return new FleetmemError("storage_failed", `Cannot write ${path}: ${messageOf(error)}.`, hint);
}
