import { posix } from "node:path";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { type Entry, type Fields, present, type Reading } from "./entry.js";
import { splitFrontMatter } from "./front-matter.js";
import { type Block, blocksOf } from "./markdown-blocks.js";
import { isExportedMarkdown, readExportedMarkdown } from "./markdown-record.js";
import { mergedMeta, realNames, tagList } from "./own-record.js";
import { countLineEnds, type Text } from "./text.js";

export interface NoteFile {
  /** Its path within the folder that is imported, else its name. Standard input has none. */
  name: string | undefined;
  /** Whether this import also reads the file at that path. */
  hasFile(name: string): boolean;
}

/** basic-memory's `[category] text`, but not a ticked box or a link. */
const OBSERVATION = /^\[(?![xX]\])(\p{L}[^[\]\n]*)\]\s+(\S.*)$/su;
const HASHTAG = /(?<=^|\s)#(\p{L}[\p{L}\d_/-]*)/gu;
/** Headings that basic-memory puts in every note. */
const STOCK_HEADING = /^(observations|relations)$/i;
/** A line of Claude Code's MEMORY.md: `[Title](topic.md) — what is in it`. */
const INDEX_LINE = /^\**\[[^\]\n]*\]\(([^():\n]+\.md)\)[^\n]*$/i;

/** Reads a page of notes: one memory per bullet or paragraph, led by its heading. */
export async function* readMarkdown(text: Text, file: NoteFile, reading: Reading): AsyncGenerator<Entry> {
  if (isExportedMarkdown(text.head)) return yield* readExportedMarkdown(text, reading);

  const page = splitFrontMatter(await wholeText(text));
  if (!page.valid)
    reading.warn(`The front matter of ${file.name ?? "the page"} is not YAML. It was read line by line.`);
  const { subject, agent, session, workspace, at, created, date, tags, ...others } = present(page.fields);
  const baseName = posix.basename(file.name ?? "");
  const pageTime = at ?? created ?? date ?? /^\d{4}-\d\d-\d\d(?!\d)/.exec(baseName)?.[0];
  const pageTags = (typeof tags === "string" ? tagList(tags) : [tags ?? []].flat()).map((tag) =>
    String(tag).replace(/^#/, ""),
  );
  const { subject: title } = realNames({ subject: others.title ?? others.name });
  const pageDamage = reading.damage(JSON.stringify(page.fields));
  const sharedChars = JSON.stringify(others).length;

  for (const block of blocksOf(page.body)) {
    const line = page.linesAbove + block.line + 1;
    const topic = baseName.toUpperCase() === "MEMORY.MD" ? INDEX_LINE.exec(block.text)?.[1] : undefined;
    if (topic !== undefined) {
      if (file.hasFile(posix.join(posix.dirname(file.name ?? ""), topic.replaceAll("%20", " ")))) continue;
      yield { line, reason: `It only points to ${topic}, which is not in this import. Import the folder that has it.` };
      continue;
    }

    // Each note repeats these in its meta, so a page of many notes would be refused at great length.
    if (block.headings.reduce((chars, name) => chars + name.length, sharedChars) > LIMITS.metaBytes) {
      const reason = `Its headings and the page's front matter are over ${LIMITS.metaBytes} bytes, the limit of "meta".`;
      yield { line, reason, code: "too_large" };
      continue;
    }

    const note = observationOf(block);
    const heading = block.headings.findLast((name) => !STOCK_HEADING.test(name));
    const memory = heading ? `${heading}:${note.text.includes("\n") ? "\n" : " "}${note.text}` : note.text;
    const reason = pageDamage ?? reading.damage(memory);
    if (reason) {
      yield { line, reason };
      continue;
    }
    const place: Fields = { file: file.name, heading: block.headings.join(" > "), category: note.category };
    yield {
      line,
      fields: present({
        text: memory,
        ...realNames({ subject, agent, session, workspace }),
        at: pageTime,
        tags: [...new Set([...pageTags, ...note.tags])],
        meta: mergedMeta(present(place), others),
      }),
      datedBy: file.name ?? "the front matter",
      suggested: realNames({ subject: title ?? block.headings[0], session: file.name }),
      // Front matter and spacing change when a note is saved, and its path with the folder that is named.
      essence: JSON.stringify([baseName, memory.replace(/\s+/g, " ")]),
    };
  }
}

function observationOf({ text, isBullet }: Block): { text: string; category?: string | undefined; tags: string[] } {
  const [, category, rest] = (isBullet && OBSERVATION.exec(text)) || [];
  if (rest === undefined) return { text, tags: [] };
  const words = rest.split(/(?<=\S)(?=\s)/);
  const lastWord = words.findLastIndex((word) => word.replace(HASHTAG, "").trim() !== "");
  const tags = [...rest.matchAll(HASHTAG)].map(([, tag = ""]) => tag);
  return { text: words.slice(0, lastWord + 1).join("") || rest, category, tags };
}

async function wholeText(text: Text): Promise<string> {
  let whole = "";
  let lines = 0;
  for await (const chunk of text.chunks) {
    whole += chunk;
    lines += countLineEnds(chunk);
    if (whole.length > LIMITS.importRecordChars || lines > LIMITS.importPageLines) {
      const message = `The page is longer than ${LIMITS.importRecordChars} characters or ${LIMITS.importPageLines} lines.`;
      throw new FleetmemError("too_large", message, "Split it into smaller files and import their folder.");
    }
  }
  return whole;
}
