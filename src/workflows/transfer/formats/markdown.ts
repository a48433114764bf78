import { posix } from "node:path";
import { FleetmemError } from "../../../errors.js";
import { LIMITS } from "../../../limits.js";
import { foldName } from "../../../names.js";
import { singleSpaced } from "../../../text.js";
import { type Draft, type Entry, type Fields, type Former, isSkip, present, type Reading } from "./entry.js";
import { type Page, splitFrontMatter } from "./front-matter.js";
import { type Block, blocksOf } from "./markdown-blocks.js";
import { clipped, type Piece, piecesOf } from "./markdown-pieces.js";
import { isExportedMarkdown, readExportedMarkdown } from "./markdown-record.js";
import { formerPiecesOf, STOCK_HEADING } from "./markdown-release-1.js";
import { dateOf, lapseOf, type Setting, statedIn, wordingOf } from "./markdown-wording.js";
import { mergedMeta, realNames, tagList } from "./own-record.js";
import { countLineEnds, type Text } from "./text.js";

export interface NoteFile {
  /** Its path within the folder that is imported, else its name. Standard input has none. */
  name: string | undefined;
  /** The start of the file at that path, if this import also reads it. */
  sibling(name: string): Promise<string | undefined>;
  /** The subject that the user gave for all of it. */
  subject: string | undefined;
}

/** A line of Claude Code's MEMORY.md: `[Title](topic.md) — what is in it`. */
const INDEX_LINE = /^\**\[[^\]\n]*\]\(([^():\n]+\.md)\)([^\n]*)$/i;
/** Notion puts a page's id at the end of its file's name. */
const NAME_ENDING = /( [0-9a-f]{32})?\.\w+$/;

const OF_ITS_FOLDER = /^(claude|agents|gemini|readme|index|skill)(\.local)?\.\w+$/i;

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const listOf = (value: unknown): unknown[] => (typeof value === "string" ? tagList(value) : [value ?? []].flat());

function isIndex(name: string | undefined): boolean {
  return posix.basename(name ?? "").toUpperCase() === "MEMORY.MD";
}

/** Why a line of an index is no memory, if it says nothing that its topic's file does not. */
async function pointerReason(file: NoteFile, { text }: Piece): Promise<string | undefined> {
  const [, topic, rest = ""] = (isIndex(file.name) && INDEX_LINE.exec(text)) || [];
  if (topic === undefined) return undefined;
  const there = await file.sibling(posix.join(posix.dirname(file.name ?? ""), topic.replaceAll("%20", " ")));
  const known = new Set(wordsOf(there ?? ""));
  if (wordsOf(rest).some((word) => !known.has(word))) return undefined;
  return `It only points to ${topic}${there === undefined ? ", which is not in this import. Import the folder that has it" : ""}.`;
}

function propertiesText(fields: Fields): string {
  const shown = (value: unknown): string => (typeof value === "object" ? JSON.stringify(value) : String(value));
  return Object.entries(fields)
    .map(([name, value]) => `${name}: ${[value].flat().map(shown).join(", ")}`)
    .join("\n");
}

/** What the pieces of one page share. */
class PageReader {
  readonly pieces: ReturnType<typeof piecesOf>;
  private readonly blocks: Block[];
  private readonly baseName: string;
  private readonly names: Fields;
  private readonly title: string | undefined;
  private readonly time: unknown;
  /** The folder that a file such as `billing/CLAUDE.md` speaks of. */
  private readonly folder: string | undefined;
  private readonly tags: string[];
  private readonly meta: Fields;
  private readonly setting: Setting;

  constructor(
    private readonly page: Page,
    private readonly file: NoteFile,
  ) {
    const { subject, agent, session, workspace, at, created, date, tags, ...others } = present(page.fields);
    this.baseName = posix.basename(file.name ?? "");
    this.names = { ...realNames({ subject, agent, session, workspace }) };
    this.title = realNames({ subject: others.title ?? others.name }).subject;
    const folder = posix.dirname(file.name ?? "");
    this.folder = folder !== "." && OF_ITS_FOLDER.test(this.baseName) ? folder : undefined;
    this.tags = listOf(tags).map((tag) => String(tag).replace(/^#/, ""));
    this.blocks = blocksOf(page.body);
    this.pieces = piecesOf(this.blocks);
    const stated = statedIn(this.blocks);
    this.time = at ?? created ?? date ?? stated.date ?? /^\d{4}-\d\d-\d\d(?!\d)/.exec(this.baseName)?.[0];

    // Properties are a piece themselves where no other would carry them, or they are too long to repeat.
    const isLong = JSON.stringify(others).length > LIMITS.importSharedChars;
    const isAlone = this.pieces.every(isSkip);
    const text = propertiesText(isAlone ? present(page.fields) : others);
    const headings = [clipped(this.title ?? this.stem(), LIMITS.importHeadingChars)].filter(Boolean);
    if ((isLong || isAlone) && text)
      this.pieces.unshift({ line: -page.linesAbove, text, isBullet: false, headings, leadIn: "" });
    const short = Object.entries(others).filter(
      (field) => JSON.stringify(field).length <= LIMITS.importSharedChars / 16,
    );
    this.meta = isLong ? Object.fromEntries(short.slice(0, 16)) : others;

    const globs = others.alwaysApply === true ? [] : listOf(others.globs ?? others.applyTo ?? others.paths).map(String);
    const isNarrow = globs.length > 0 && !globs.some((glob) => /^[*/]+$/.test(glob));
    this.setting = {
      hasObservations:
        "permalink" in others || this.blocks.some(({ type, text }) => type === "heading" && STOCK_HEADING.test(text)),
      isTitle: (heading) =>
        [this.names.subject as string | undefined, file.subject ?? this.title, this.baseName].some(
          (name) => foldName(name ?? "") === foldName(heading),
        ),
      conditions: [
        lapseOf(others.deprecated === true ? "deprecated" : (others.status ?? stated.status)),
        this.folder && `In ${this.folder}/`,
        isNarrow && `For ${globs.join(", ")}`,
      ].flatMap((condition) => (condition ? clipped(condition, LIMITS.importHeadingChars) : [])),
    };
  }

  /** By the line of the file on which each starts. `strayMarks` are byte-order marks that release 1 took for text. */
  formers(whole: string, strayMarks: string): Map<number, Former> {
    const page = strayMarks ? splitFrontMatter(strayMarks + whole) : this.page;
    const title = page.linesAbove === this.page.linesAbove ? this.title : undefined;
    const pieces = formerPiecesOf(strayMarks ? blocksOf(page.body) : this.blocks);
    return new Map(
      pieces.map(({ line, text, topHeading }) => [
        page.linesAbove + line + 1,
        {
          essence: JSON.stringify([this.baseName, singleSpaced(text)]),
          subject: realNames({ subject: title ?? topHeading }).subject,
        },
      ]),
    );
  }

  draftOf(piece: Piece, nowMs: number): Draft & { fields: { text: string } } {
    const { file } = this;
    const { text, category, tags } = wordingOf(piece, this.setting);
    const date = dateOf(piece);
    // A day that is still to come is what the piece is about, and not when it was written.
    const isPast = date !== undefined && !(Date.parse(date.replace(/(\d+)\.(\d+)\.(\d+)/, "$3-$2-$1")) > nowMs);
    const place: Fields = { file: file.name, heading: piece.headings.join(" > "), category };
    const fields = { ...this.names, at: isPast ? date : this.time, tags: [...new Set([...this.tags, ...tags])] };
    return {
      line: this.page.linesAbove + piece.line + 1,
      fields: { text, ...present({ ...fields, meta: mergedMeta(present(place), this.meta) }) },
      datedBy: file.name ?? "the page",
      suggested: realNames({
        subject: this.suggestedSubject(piece.headings[0]),
        session: file.name?.slice(-LIMITS.nameChars),
      }),
      // Other front matter and spacing change when a note is saved, and its file may be moved or renamed.
      essence: JSON.stringify(["note", String(this.time ?? "").slice(0, 10), singleSpaced(text)]),
      likeness: `${piece.leadIn}\n${piece.text}`,
      isCountedByFile: true,
    };
  }

  /** For a piece that only release 1 made. */
  leftover(line: number, former: Former): Draft {
    return { line, fields: { text: "-", ...this.names }, suggested: { session: "import" }, former, isLeftover: true };
  }

  private stem(): string {
    return this.baseName.replace(NAME_ENDING, "");
  }

  private suggestedSubject(heading: string | undefined): string | undefined {
    const isOwnName = this.folder && foldName(heading ?? "") === foldName(this.baseName);
    const names = [this.title, isOwnName ? undefined : heading, this.folder, this.stem(), this.baseName].map(
      (subject) => realNames({ subject }).subject,
    );
    return names.find((name) => name !== undefined && name.length <= LIMITS.subjectChars);
  }
}

/** Reads a page of notes: one memory per bullet or paragraph, with what it needs to be true by itself. */
export async function* readMarkdown(text: Text, file: NoteFile, reading: Reading): AsyncGenerator<Entry> {
  if (isExportedMarkdown(text.head)) return yield* readExportedMarkdown(text, reading);

  const whole = await wholeText(text);
  const page = splitFrontMatter(whole);
  if (!page.valid)
    reading.warn(`The front matter of ${file.name ?? "the page"} is not YAML. It was read line by line.`);
  const reader = new PageReader(page, file);
  const formers = reader.formers(whole, text.strayMarks);
  const pageDamage = reading.damage(JSON.stringify(page.fields));
  const entries: Entry[] = [];
  let roomChars = LIMITS.importPageRoomChars + LIMITS.importPageGrowth * whole.length;
  for (const piece of reader.pieces) {
    const line = page.linesAbove + piece.line + 1;
    const omission = "reason" in piece ? piece.reason : await pointerReason(file, piece);
    if ("reason" in piece || omission) {
      entries.push({ line, reason: omission as string, isHarmless: true });
      continue;
    }
    const draft = reader.draftOf(piece, reading.nowMs);
    const reason = pageDamage ?? reading.damage(draft.fields.text);
    const former = formers.get(line);
    formers.delete(line);
    entries.push(reason ? { line, reason } : { ...draft, former });
    roomChars -= JSON.stringify(draft.fields).length;
    if (roomChars >= 0) continue;
    const message = `With its headings and properties in each memory, the page would grow to over ${LIMITS.importPageGrowth} times its size.`;
    throw new FleetmemError("too_large", message, "Shorten them, or join its many short lines.");
  }
  // In the order of the page, which is how release 1 counted equal pieces.
  yield* [...entries, ...[...formers].map(([line, former]) => reader.leftover(line, former))].sort(
    (a, b) => a.line - b.line,
  );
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
