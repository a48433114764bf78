import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { LIMITS } from "../../limits.js";
import { ContentKeys } from "./content-keys.js";
import { exportText } from "./export.js";
import { importFrom } from "./import.js";

const fixture = (name) => join("test/fixtures/import", name);
const identity = { agent: "importer", workspace: "ops", session: "first", subject: "misc" };

/** What would be sent to a node. A Buffer is a stream, cut into small chunks past the head. */
async function read(source, options = {}) {
  const records = [];
  const input = Buffer.isBuffer(source) ? Readable.from([source]) : source;
  const result = await importFrom(input, { identity, ...options }, async (batch) => {
    records.push(...batch);
    return { imported: batch.length, unchanged: 0, skipped: [], workspaces: [] };
  });
  return { ...result, records, texts: records.map((record) => record.text) };
}
const readText = (text, options) => read(Buffer.from(text), options);
const lines = (...records) => records.map((record) => JSON.stringify(record)).join("\n");
const skippedLines = (result) => result.skipped.map((skip) => skip.line);

const jsonl = readFileSync(fixture("memories.jsonl"), "utf8");
const csv = readFileSync(fixture("memories.csv"), "utf8");
const objects = jsonl.trim().split("\n").map(JSON.parse);

describe("a file as people save it reads like the clean one", () => {
  const semicolons = csv.replace(/"[^"]*"|,/g, (match) => (match === "," ? ";" : match));
  it.each([
    ["a byte-order mark", `\uFEFF${jsonl}`],
    ["Windows line ends", jsonl.replaceAll("\n", "\r\n")],
    ["old Mac line ends", jsonl.replaceAll("\n", "\r")],
    ["UTF-16 from PowerShell", Buffer.from(`\uFEFF${jsonl}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\uFEFF${jsonl}`, "utf16le").swap16()],
    ["blank lines and comments", `// saved by hand\n\n${jsonl.replaceAll("\n", ",\n  \n")}`],
    ["an array", JSON.stringify(objects)],
    ["an indented array with trailing commas", JSON.stringify(objects, null, 2).replace(/(["\]}])\n/g, "$1,\n")],
    ["indented objects, as jq prints them", objects.map((object) => JSON.stringify(object, null, 2)).join("\n")],
    ["a list of results", JSON.stringify({ results: objects, total: 3 })],
    [
      "an array copied with its fences",
      `\`\`\`json\n${JSON.stringify(objects, null, 2)}\n\`\`\`\n`,
      { format: "jsonl" },
    ],
    ["Python's NaN for what is missing", jsonl.replaceAll("}", ', "key": NaN}')],
    ["glued lines", jsonl.replace("\n", "")],
    ["CSV", csv],
    ["CSV from Excel", `\uFEFFsep=;\r\n${semicolons.replaceAll("\n", "\r\n")}`],
    ["CSV with tabs", csv.replace(/"[^"]*"|,/g, (match) => (match === "," ? "\t" : match))],
    ["CSV under a title", `Our "notes;;\nText\n;;\n${semicolons}\n;;;;;\n`],
    ["CSV with other capitals", csv.replace("text,subject,agent", " TEXT , Subject ,Agent")],
    ["CSV with the day first", csv.replace(/2024-(\d\d)-(\d\d)T([\d:]+)Z/g, "$2/$1/2024 $3")],
    ["CSV with the month first", csv.replace(/2024-0(\d)-(\d\d)T([\d:]+)Z/g, "$1/$2/24 $3")],
  ])("%s", async (_, content, options = {}) => {
    const result = await readText(content, options);
    expect(result.skipped).toEqual([]);
    expect(result.records.map((record) => ({ tags: [], ...record }))).toEqual(
      objects.map((object) => ({
        ...object,
        at: new Date(object.at).toISOString(),
        key: expect.any(String),
      })),
    );
  });

  it("wherever its chunks are cut", async () => {
    const many = Array.from({ length: 900 }, (_, n) => ({ text: `${n} é😀 "q" \\ ]} // ${"x".repeat(60)}` }));
    const table = `text,n\r\n${many.map(({ text }, n) => `"${text.replaceAll('"', '""')}",${n}\r\n`).join("")}`;
    for (const content of [
      JSON.stringify({ results: many }, null, 1),
      lines(...many).replaceAll("\n", "\r\n"),
      table,
    ]) {
      const bytes = Buffer.from(content);
      const chunks = Array.from({ length: Math.ceil(bytes.length / 7) }, (_, n) => bytes.subarray(n * 7, n * 7 + 7));
      const result = await read(Readable.from(chunks));
      expect(result.skipped).toEqual([]);
      expect(result.texts).toEqual(many.map(({ text }) => text));
    }
  });
});

describe("a bad record is skipped with its line, and the rest goes in", () => {
  it("in JSON Lines", async () => {
    const deep = `{"text":"deep","meta":{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}}`;
    const long = JSON.stringify({ text: "x".repeat(LIMITS.importRecordChars) });
    const result = await readText(
      ['{"text":"tor', '{"text":"a"}', "", "[1]", "{}", deep, long, '{"text":"x","at":"soon"}', '{"text":"b"}'].join(
        "\n",
      ),
    );
    expect(result.texts).toEqual(["a", "b"]);
    expect(result.skipped).toEqual(
      [
        [1, "not valid JSON"],
        [4, "not a JSON object"],
        [5, 'no "text"'],
        [6, "nested"],
        [7, "longer than"],
        [8, '"soon", which is not a date'],
      ].map(([line, reason]) => ({ line, reason: expect.stringContaining(reason) })),
    );
  });

  it("in JSON Lines that open with a line of a log", async () => {
    const result = await readText('[INFO saving\n{"text":"a"}\n{"text":"torn\n{"text":"b"}');
    expect([result.texts, skippedLines(result)]).toEqual([
      ["a", "b"],
      [1, 3],
    ]);
  });

  it("in an array", async () => {
    const result = await readText('[\n{"text":"a"},\n7,\n{"text": oops},\n{"text":"b"},\n{"text":"cut');
    expect(result.texts).toEqual(["a", "b"]);
    expect(skippedLines(result)).toEqual([3, 4, 6]);
  });

  it("in a table", async () => {
    const rows = [
      '"two\nlines",a',
      "one, too many,a",
      'a 5" disk,a',
      "short",
      '"open,a',
      '"next",a',
      "last,a",
      '"end,a',
    ];
    const result = await readText(`text,subject\n${rows.join("\n")}`);
    expect(result.texts).toEqual(["two\nlines", 'a 5" disk', "last"]);
    expect(skippedLines(result)).toEqual([4, 6, 7, 10]);
  });

  it("in another encoding, until that is named", async () => {
    const bytes = Buffer.from("text,subject\nplain,a\n\x93caf\xe9\x94,a\n", "latin1");
    expect((await read(bytes)).skipped).toEqual([{ line: 3, reason: expect.stringContaining("--encoding") }]);
    expect((await read(bytes, { encoding: "windows-1252" })).texts).toEqual(["plain", "“café”"]);
    expect((await readText('{"text":"kept \uFFFD"}')).texts).toEqual(["kept \uFFFD"]);
  });

  it.each([
    ["", "empty"],
    ['{"results": []}', "empty"],
    ["text,subject\n", "empty"],
    ['{"body":"a"}', 'Line 1: It has no "text"'],
    ["note,who\na,b", "format is not clear"],
    ["text,Text\na,b", "two columns"],
    ["PK\x03\x04rest", "workbook"],
    ['{\0"\0t\0', "binary"],
  ])("but a file with nothing usable is an error: %j", async (content, message) => {
    await expect(readText(content)).rejects.toMatchObject({
      code: "invalid_input",
      message: expect.stringContaining(message),
    });
  });
});

describe("dates", () => {
  const timeOf = async (at, options) => {
    const result = await readText(lines({ text: "a" }, { text: "b", at }), options);
    return result.records[1]?.at ?? result.skipped[0].reason;
  };

  it.each([
    ["2024-03-05T15:00:00.123456+05:30", "09:30:00.123"],
    ["2024-03-05 04:30:00-0500", "09:30:00.000"],
    ["2024/3/5 9:30", "09:30:00.000"],
    ["05.03.2024 09:30", "09:30:00.000"],
    ["5 March 2024", "00:00:00.000"],
    ["5-Mar-24", "00:00:00.000"],
    ["5 Mar 2024 09:30:00+01:00", "08:30:00.000"],
    ["March 5th, 2024 at 9:30\u202fPM", "21:30:00.000"],
    ["Tue, 05 Mar 2024 09:30:00 GMT", "09:30:00.000"],
    ["Tue Mar 05 2024 10:30:00 GMT+0100 (Central European Standard Time)", "09:30:00.000"],
    ["2024-03-05 9:30 PM", "21:30:00.000"],
    ["2024年3月5日", "00:00:00.000"],
    ["20240305T093000Z", "09:30:00.000"],
    [1709631000, "09:30:00.000"],
    [1709631000000, "09:30:00.000"],
    ["45356.5", "12:00:00.000"],
  ])("reads %j", async (at, time) => {
    expect(await timeOf(at)).toBe(`2024-03-05T${time}Z`);
  });

  it.each([
    "2024-02-30",
    "31/31/2024",
    "yesterday",
    "2 days ago",
    "May 2024",
    "5 March",
    "24-03-05",
    7,
    true,
    "5 März 2024",
  ])("refuses %j", async (at) => {
    expect(await timeOf(at)).toContain("not a date");
  });

  it("never guesses between day and month", async () => {
    expect(await timeOf("01/02/2024")).toContain("--date-order");
    expect(await timeOf("01/02/2024", { dateOrder: "dmy" })).toBe("2024-02-01T00:00:00.000Z");
    expect(await timeOf("01/02/2024", { dateOrder: "mdy" })).toBe("2024-01-02T00:00:00.000Z");
    expect(skippedLines(await readText("text,at\na,25/12/2024\nb,12/26/2024"))).toEqual([3]);
  });

  it("reads a time without an offset in the zone given, else as UTC with a warning", async () => {
    expect(await timeOf("2024-07-01 12:00", { timezone: "Europe/Berlin" })).toBe("2024-07-01T10:00:00.000Z");
    expect(await timeOf("2024-01-01 12:00", { timezone: "Europe/Berlin" })).toBe("2024-01-01T11:00:00.000Z");
    expect((await readText("text,at\na,2024-07-01 12:00")).warnings).toEqual([expect.stringContaining("UTC")]);
  });
});

describe("fields and keys", () => {
  it("keeps other fields in meta, and long ids exact", async () => {
    const { records } = await readText(
      '{"text":"a","session":3,"kind":"fact","id":12345678901234567891,"meta":{"kind":1}}',
    );
    expect(records[0].session).toBe("3");
    expect(records[0].meta).toEqual({ kind: 1, _kind: "fact", id: "12345678901234567891" });
  });

  it("makes keys from content and occurrence, whatever the position or the session given", async () => {
    const keysOf = async (text, session) =>
      (await readText(text, { identity: { ...identity, session } })).records.map((record) => record.key);
    const first = await keysOf(lines({ text: "a" }, { text: "a" }), "monday");
    expect(first).toEqual(["import:831f6c577d337e842e31eeb43eb7eb22:1", "import:831f6c577d337e842e31eeb43eb7eb22:2"]);
    expect((await keysOf(lines({ text: "new" }, { text: "a" }, { text: "a" }), "friday")).slice(1)).toEqual(first);
  });

  it("still counts occurrences once the counts have left memory", () => {
    const keys = new ContentKeys();
    onTestFinished(() => keys.close());
    for (let n = 0; n < LIMITS.importCountsInMemory; n++) keys.next(String(n));
    expect(["late", "0", "late"].map((essence) => keys.next(essence).at(-1))).toEqual(["1", "2", "2"]);
  });
});

describe("server-memory", () => {
  const file = readFileSync(fixture("server-memory.jsonl"), "utf8");

  it("gives a memory per observation or relation, about its entity", async () => {
    const { records } = await readText(file);
    expect(records.map(({ subject, text }) => `${subject}: ${text}`)).toEqual([
      "Staging: Deploys need the VPN",
      "Staging: The database is reset every Sunday at 03:00 UTC",
      "Staging: Runs in eu-west-1",
      "Billing_Service: Written in Go",
      'Billing_Service: Retries webhooks with {"type":"entity"} payloads three times',
      'default_user: Prefers café-style "short" answers',
      "Postgres: Postgres (database)",
      "Billing_Service: Billing_Service stores_data_in Postgres",
      "Billing_Service: Billing_Service is deployed to Staging",
    ]);
    expect(records[0].meta).toEqual({ entityType: "environment" });
  });

  it("recovers the whole records of torn and glued lines", async () => {
    const [first, second, ...rest] = file.split("\n");
    const result = await readText(`${first}\n{"type":"entity","name":"To${second}${rest.join("")}ype":"uses"}`);
    expect(result.texts).toEqual((await readText(file)).texts);
    expect(skippedLines(result)).toEqual([2, 2]);
  });

  it('lets the importer say who "User" is', async () => {
    const { records } = await readText(lines({ type: "entity", name: "User", observations: ["Likes tea"] }));
    expect(records).toEqual([{ text: "Likes tea", meta: { name: "User" }, key: expect.any(String) }]);
  });
});

describe("mem0", () => {
  it.each(["mem0-python.json", "mem0-typescript.json"])("reads %s", async (name) => {
    const { records, warnings } = await read(fixture(name));
    expect(records.toSorted((a, b) => a.at.localeCompare(b.at))).toMatchObject([
      {
        text: "Prefers tabs to spaces",
        subject: "customer-17",
        session: "customer-17",
        meta: { topic: "style" },
      },
      { text: "Is allergic to peanuts", agent: "concierge", at: expect.stringMatching(/^2026-12-25T11:41:5/) },
      { text: "Flies to Lisbon on 5 May", session: "trip-3", meta: { updated_at: expect.any(String) } },
    ]);
    expect(warnings).toEqual([]);
  });

  it("warns of an export that looks cut short", async () => {
    const items = (count) => Array.from({ length: count }, (_, id) => ({ id, memory: `m${id}`, userId: "u1" }));
    const warningsOf = async (value) => (await readText(JSON.stringify(value))).warnings;
    expect(await warningsOf(items(20))).toEqual([expect.stringContaining("exactly 20")]);
    expect(await warningsOf({ results: items(2), next: "?page=2" })).toEqual([expect.stringContaining('"next"')]);
    expect(await warningsOf({ next: null, results: items(21) })).toEqual([]);
  });
});

it("ai-memory: keeps titles and links, and skips what is tombstoned or quarantined", async () => {
  const result = await read(fixture("ai-memory.json"), { identity: { session: "first" } });
  expect(result.records).toMatchObject([
    {
      text: "Database choice\n\nWe use PostgreSQL 16.",
      agent: "planner",
      subject: "billing",
      workspace: "billing",
      tags: ["db"],
      at: "2026-02-03T09:00:00.000Z",
      meta: { id: "a1", tier: "long" },
    },
    { text: "Backups run nightly.", meta: { links: [{ target_id: "a1" }] } },
  ]);
  expect(result.skipped.map((skip) => skip.reason).join()).toMatch(/tombstoned.*quarantined/);
});

describe("Markdown", () => {
  const asked = { identity: { agent: "importer", workspace: "ops" } };

  it("reads basic-memory's notes", async () => {
    expect((await read(fixture("basic-memory"), asked)).records).toMatchObject([
      {
        text: "Coffee Brewing: Pour over gives the most clarity",
        subject: "Coffee Brewing",
        tags: ["coffee", "brewing", "taste"],
        at: "2025-01-15T00:00:00.000Z",
        meta: { category: "method", type: "note" },
      },
      { text: "Coffee Brewing: [ ] Buy a new grinder" },
      { text: "Coffee Brewing: pairs_with [[Breakfast]]" },
    ]);
  });

  it("reads Claude Code's files, with code whole and without the index", async () => {
    const result = await read(fixture("claude-code"), asked);
    expect(result.texts).toEqual([
      "Shop > Commands:\nTo run the tests:\n\n```sh\n# from the root\nnpm test\n\n- not a bullet\n```",
      "Shop > Style:\nUse tabs\n- also in YAML",
      "Shop > Style: No default exports",
      "Releases go out on Tuesdays,\nnever on Fridays.",
    ]);
    expect(result.records[3]).toMatchObject({ subject: "Deploys", meta: { description: "Releases: how they go out" } });
    expect(result.skipped).toEqual([{ file: "memory/MEMORY.md", line: 3, reason: "It only points to deploys.md." }]);
    expect((await read(fixture("claude-code/memory/MEMORY.md"))).texts).toEqual([
      expect.stringContaining("how releases"),
    ]);
  });

  it("dates OpenClaw's notes by name, and knows them again alone", async () => {
    const { records } = await read(fixture("openclaw"));
    expect(records.map(({ text, at }) => [text, at])).toEqual([
      ["Preferences: Answers should be short", undefined],
      ["Standup: The queue was moved to Redis", "2026-02-10T00:00:00.000Z"],
    ]);
    expect((await read(fixture("openclaw/memory/2026-02-10-standup.md"))).records[0].key).toBe(records[1].key);
  });

  it("knows a note again after an editor has changed its spacing", async () => {
    const [plain] = (await readText("- [fact] Tea is\n  hot #drink")).records;
    const [spaced] = (await readText("-\u00a0[fact]\u00a0Tea is \n  hot\u00a0#drink ")).records;
    expect(spaced).toMatchObject({ key: plain.key, tags: ["drink"], meta: { category: "fact" } });
  });

  it("keeps a note whose front matter has no real date, or holds itself", async () => {
    const result = await readText("---\ncreated: someday\nloop: &a [*a]\n---\n- kept");
    expect(result.records).toMatchObject([{ text: "kept", at: undefined, meta: { date: "someday" } }]);
    expect(result.warnings.join()).toContain("not a date");
  });

  it("keeps text between two rules, which is no front matter", async () => {
    expect((await readText("---\nFirst thought.\n\n---\nSecond.")).texts).toEqual(["First thought.", "Second."]);
  });

  it("names a folder's unreadable files and reads the others", async () => {
    const folder = mkdtempSync(join(tmpdir(), "fleetmem-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    symlinkSync("gone", join(folder, "a.md"));
    symlinkSync(folder, join(folder, "loop"));
    writeFileSync(join(folder, "b.MD"), "- kept");
    const result = await read(folder);
    expect(result.texts).toEqual(["kept"]);
    expect(result.skipped).toMatchObject([{ file: "a.md" }]);
  });
});

it.each(["jsonl", "markdown"])("whatever is exported as %s reads back the same", async (format) => {
  const pieces = [
    "---",
    "\n",
    "\r\n",
    " ",
    "fleetmem: 1",
    "...",
    "# h",
    "\0",
    "\x1b",
    "\u2028",
    "\x85",
    "\uFEFF",
    "é😀",
    '"',
    "\\",
    ": ",
    "null",
    "1e3",
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join(""));
  const filled = text.filter((value) => value.trim() !== "");
  const names = { agent: "a", workspace: "w", session: "s" };
  const memory = fc
    .record({
      text: filled,
      tags: fc.array(text),
      meta: fc.dictionary(text, fc.oneof(text, fc.jsonValue({ maxDepth: 2 }))),
    })
    .map((fields) =>
      JSON.parse(JSON.stringify({ kind: "memory", id: "ab".repeat(16), subject: "007", ...names, ...fields })),
    );
  const document = text.map((value) => ({ kind: "document", path: "a.md", text: value, ...names }));
  await fc.assert(
    fc.asyncProperty(fc.array(fc.oneof(memory, document), { minLength: 1, maxLength: 4 }), async (records) => {
      const result = await read(Readable.from(exportText(Readable.from([records]), format)));
      expect(result.records).toEqual(records);
    }),
    { seed: 6, numRuns: 200 },
  );
});

describe("a page that would cost far more than its length", () => {
  const readPage = (text) => readText(text, { format: "markdown" });

  it.each([
    ["100 levels", `${"[ ".repeat(100)}${"] ".repeat(100)}`.trim()],
    ["20,000 levels", "[".repeat(20_000)],
    ["2,000 aliases", `[${Array.from({ length: 2000 }, (_, n) => `&a${n} 1, *a${n}`)}]`],
  ])("keeps a field of front matter with %s as text", async (_, value) => {
    const { records, warnings } = await readPage(`---\nowner: ops\nodd: ${value}\n---\nA note\n`);
    expect(records.at(-1)).toMatchObject({ text: "A note", meta: { owner: "ops" } });
    expect(records[0].meta.odd ?? records[0].text).toContain(value);
    expect(warnings).toEqual([expect.stringContaining("read line by line")]);
  });

  it("refuses thousands of quotations that run into each other, and reads them once they stand apart", async () => {
    await expect(readPage("> ```\nb\n".repeat(3000))).rejects.toMatchObject({ code: "too_large" });
    expect((await readPage("> ```\nb.\n\n".repeat(2000))).imported).toBe(4000);
  });

  it("stores a long heading once, and repeats only its start", async () => {
    const heading = "word ".repeat(2000).trim();
    const { texts, records } = await readPage(`# ${heading}\n${"- note\n".repeat(1000)}`);
    expect([texts[0], texts.length]).toEqual([heading, 1001]);
    expect(JSON.stringify(records.at(-1)).length).toBeLessThan(700);
  });

  it("refuses a page whose headings would make it many times its size", async () => {
    const headings = [1, 2, 3, 4, 5, 6].map((depth) => `${"#".repeat(depth)} ${"a".repeat(150)}\n`).join("");
    await expect(readPage(headings + "- a\n".repeat(5000))).rejects.toMatchObject({ code: "too_large" });
  });
});
