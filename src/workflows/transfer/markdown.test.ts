import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { importFrom } from "./import.js";

async function read(text: string, options = {}) {
  const records = [];
  const send = async (batch) => ({ imported: records.push(...batch), unchanged: 0, skipped: [], workspaces: [] });
  const result = await importFrom(Readable.from([text]), { identity: {}, format: "markdown", ...options }, send);
  return { ...result, records, texts: records.map((record) => record.text) };
}

test.each([
  [
    "a lead-in with no colon",
    "Avoid the following.\n- eval\n- with",
    ["Avoid the following: eval", "Avoid the following: with"],
  ],
  ["a bold label", "**Don't**\n\n* shout\n\nBe kind.\n\n- wave", ["**Don't**: shout", "Be kind.", "wave"]],
  [
    "a lead-in to sections",
    "# T\nNever do:\n### Git\n- push\n## Do\n- pull",
    ["T: Never do:", "T > Git: Never do: push", "T > Do: pull"],
  ],
  [
    "a callout in HTML",
    "<aside>\nDo not do this:\n\n- Share\n- Shout",
    ["Do not do this: Share", "Do not do this: Shout"],
  ],
  ["a quoted callout", "> The steps below are obsolete.\n\n- Run it", ["The steps below are obsolete: Run it"]],
  [
    "a lead-in to several paragraphs",
    "We stopped:\n\nFTP.\n\nRoot.\n\nNow:\n\nSSH.",
    ["We stopped:\n\nFTP.\n\nRoot.", "Now:\n\nSSH."],
  ],
  ["a verdict", "❌ Wrong\n\nConcatenate.\n\nGood\n\nBind.", ["❌ Wrong\n\nConcatenate.", "Good\n\nBind."]],
  ["a bullet that leads its neighbours", "- Never:\n- Skip\n- Always:\n- Test", ["Never: Skip", "Always: Test"]],
  ["an empty field", "- Owner:\n- State: open", ["Owner:", "State: open"]],
  ["a step with shallow bullets", "1. Avoid:\n  - eval\n2. Ship", ["Avoid: eval", "Ship"]],
  [
    "top headings that differ",
    "# Do\n## Git\n- Rebase\n# Never\n## Git\n- Force",
    ["Do > Git: Rebase", "Never > Git: Force"],
  ],
  ["a status in front matter", "---\nstatus: Deprecated\n---\nUse Mongo.", ["Status deprecated: Use Mongo."]],
  ["a status that holds", "---\nstatus: accepted\n---\nUse Mongo.", ["Use Mongo."]],
  ["a label over a lead-in", "**Prod:**\n\nNever run:\n1. reset", ["**Prod:** Never run: reset"]],
  ["a lead-in to a paragraph", "Do not say:\n\nIt works here.", ["Do not say:\n\nIt works here."]],
  ["a lead-in to a table", "Old ports:\n\n| a |\n|---|\n| 1 |", ["Old ports:\n\n| a |\n|---|\n| 1 |"]],
  ["a lead-in to two code blocks", "Bad:\n```\na\n```\n```\nb\n```", ["Bad:\n\n```\na\n```\n\n```\nb\n```"]],
  ["a step with its code", "Never:\n- Run:\n```\nrm\n```\n- Push", ["Never:\nRun:\n\n```\nrm\n```", "Never: Push"]],
  ["a lead-in that leads nowhere", "# A\nSee:\n# B\nText", ["A: See:", "B: Text"]],
  ["a heading that ends a lead-in", "Never:\n- a\n\n## Always\n- b", ["Never: a", "Always: b"]],
  [
    "parent headings",
    "# T\n## Billing\n#### Port\n8081\n## Search\n8082",
    ["T > Billing > Port: 8081", "T > Search: 8082"],
  ],
  [
    "statements as headings",
    "# T\n## Do not\n### push on Fridays\n## Use pnpm",
    ["T > Do not: push on Fridays", "T: Use pnpm"],
  ],
  ["a rule for some files", "---\nglobs: *.ts,*.tsx\n---\n- No any", ["For *.ts, *.tsx: No any"]],
  [
    "labels in basic-memory",
    "## Observations\n- [fact] Hot #tea\n- [wrong] Cold #tea\n- [tip] Ask in #tea",
    ["Hot", "[wrong] Cold", "Ask in #tea"],
  ],
  ["a doubled byte-order mark", "\uFEFF\uFEFF# Tools\r\n- pnpm", ["Tools: pnpm"]],
])("%s", async (_, page, texts) => {
  expect(await read(page)).toMatchObject({ texts, skipped: [] });
});

test.each([
  ["a lead-in to sections", "Never do:\n### Git\n- push\n## Later\n- pull", "Later: A: B: C: D: E: F: pull"],
  ["a summary", "<details>\n<summary>G</summary>\n\npush\n\n</details>\n\npull", "A: B: C: D: E: F: pull"],
])("%s inside six summaries ends none of them", async (_, inner, last) => {
  const summaries = [..."ABCDEF"].map((name) => `<details>\n<summary>${name}</summary>\n\n`);
  expect((await read(summaries.join("") + inner)).texts.at(-1)).toBe(last);
});

test("a summary leads what it unfolds, and nothing after", async () => {
  const { texts } = await read("<details>\n<summary>Old setup</summary>\n\nRun make.\n\n</details>\n\nRun npm.");
  expect(texts.slice(1)).toEqual(["Old setup: Run make.", "Run npm."]);
});

test.each([
  ["under its title", "# Plan\n\nStatus: Rejected\nCreated: March 5, 2024 3:12 PM\n\nUse Mongo."],
  ["in a section", "# Plan\n\nDate: 2024-03-05\n\nUse Mongo.\n\n## Status\n\nRejected in May"],
])("a page's status and date %s reach its pieces", async (_, page) => {
  expect((await read(page)).records[1]).toMatchObject({
    text: "Status rejected: Plan: Use Mongo.",
    at: expect.stringContaining("2024-03-05"),
  });
});

test("the top heading stays in the text where another subject is given", async () => {
  expect((await read("# Billing\n## Port\n- 8081", { identity: { subject: "shop" } })).texts).toEqual([
    "Billing > Port: 8081",
  ]);
});

test("a lead-in that is too long to repeat is stored once, and its last sentence leads", async () => {
  const paragraph = `${"Some background. ".repeat(30)}Never do these:`;
  expect((await read(`${paragraph}\n- push`)).texts).toEqual([paragraph, "Never do these: push"]);
});

test("a piece is dated by its line, else its heading, else its page, and never by a day to come", async () => {
  const lines = [
    "- undated",
    "## Week of March 3rd, 2025",
    "- by heading",
    "- **2025-03-05**: by line",
    "- 2999-01-01: launch",
    "- see 2020-01-01",
  ];
  const { records } = await read(`---\ndate: 2024-01-01\n---\n${lines.join("\n")}`);
  expect(records.map(({ at }) => at.slice(0, 10))).toEqual([
    "2024-01-01",
    "2025-03-03",
    "2025-03-05",
    "2024-01-01",
    "2025-03-03",
  ]);
});

test("what holds nothing to remember is counted, with its reason", async () => {
  const { texts, skipped } = await read(
    "<!-- hush -->\n\n<div align=center>\n\n- [Setup](#setup)\n\nKept.\n\n## Notes\n",
  );
  expect(texts).toEqual(["Kept."]);
  expect(skipped.map(({ line, reason }) => `${line} ${reason}`).join()).toMatch(
    /^1 .*comment.*3 .*markup.*5 .*links.*9 .*heading/,
  );
});

test("every word of a page is in a memory, or in a block that a skip names", async () => {
  const shapes = [
    ...[
      "# W",
      "## W W",
      "### W",
      "###### W W:",
      "W\n===",
      "W.",
      "W W",
      "W:",
      "**W**",
      "**W:**",
      "W these.",
      "- W",
      "- W:",
      "* [W] W #W",
    ],
    ...[
      "- [fact] W #W",
      "1. W",
      "  - W",
      "    W",
      "\tW",
      "> W",
      "> - W",
      "```W\nW\n```",
      "```",
      "| W |\n|---|\n| W |",
      "---",
      "***",
      "",
      "",
      "",
    ],
    ...[
      "<!-- W -->",
      "<!-- W",
      "W -->",
      "<div>W</div>",
      '<img src="W">',
      "- [W](#W)",
      "- [W](W.md) W",
      "[W]: W",
      "-",
      "#",
      "## Observations",
    ],
    ...[`${"W ".repeat(90)}W:`, `## ${"W ".repeat(50)}`, `${"> ".repeat(120)}W`],
  ];
  const fronts = ["", "", "---\nW: W\ntags: [W]\n---\n", "---\ntitle: W\nW: a: W\n---\n"];
  const page = fc.tuple(fc.constantFrom(...fronts), fc.array(fc.constantFrom(...shapes), { maxLength: 14 }));
  let skippedWords = 0;
  const property = fc.asyncProperty(page, fc.boolean(), async ([front, rows], hasSubject) => {
    let count = 0;
    const text = `${front}${front ? "" : "Start.\n\n"}${rows.join("\n")}`.replaceAll("W", () => `w${count++}x`);
    const { records, skipped } = await read(text, { identity: hasSubject ? { subject: "given" } : {} });
    const lines = text.split("\n");
    // A skip covers its own line and, for a block of HTML or a bullet, the lines up to the next blank one or the comment's end.
    const omitted = skipped.map(({ line, reason }) => {
      const rest = lines.slice(line - 1).join("\n");
      if (reason.includes("heading")) return lines[line - 1];
      return reason.includes("comment") ? /^.*-->[^\n]*(\n[^\n]+)*/s.exec(rest)[0] : rest.split("\n\n")[0];
    });
    const stored = JSON.stringify(
      records.map(({ text, subject, tags, meta: { heading, ...meta } }) => [text, subject, tags, meta]),
    );
    const absent = (text.match(/w\d+x/g) ?? []).filter((word) => !stored.includes(word));
    skippedWords += absent.length;
    expect(
      absent.filter((word) => !omitted.join().includes(word)),
      text,
    ).toEqual([]);
  });
  await fc.assert(property, { seed: 19, numRuns: 3000 });
  expect(skippedWords).toBeGreaterThan(0);
});

test.each([
  ["a table", "Notes;Name;Owner;Created time\nYearly;Boiler;;2026-03-14", "csv"],
  ["JSON", '{"name": "Boiler", "notes": "Yearly", "owner": null, "date": "2026-03-14"}', "jsonl"],
])("the text of %s can be made of any columns", async (_, text, format) => {
  const { records } = await read(text, { format, textColumns: ["NAME", "notes", "owner"] });
  expect(records).toMatchObject([
    { text: expect.stringMatching(/^Boiler\n[Nn]otes: Yearly$/), at: "2026-03-14T00:00:00.000Z" },
  ]);
});

test("mem0's last day is part of a memory's life", async () => {
  const { records } = await read('[{"memory": "Sale", "expiration_date": "2026-03-14"}]', {
    format: "mem0",
    timezone: "Europe/Berlin",
  });
  expect(records[0].expiresAt).toBe("2026-03-14T23:00:00.000Z");
});

test("of engram's export, summaries come too, what is personal stays so, and the rest is counted", async () => {
  const observation = {
    id: 1,
    type: "pattern",
    title: "Tabs",
    content: "Likes them.",
    created_at: "2026-04-30 09:20:00",
  };
  const sessions = Array.from({ length: 2000 }, (_, id) => ({
    id: `s${id}`,
    directory: "/src",
    summary: id === 7 ? "Fixed the cart." : null,
  }));
  const observations = [
    { ...observation, scope: "personal" },
    { ...observation, deleted_at: "2026-05-01 10:00:00" },
  ];
  const exported = {
    version: "0.1.0",
    exported_at: "2026-05-01",
    sessions,
    observations,
    prompts: [{ id: 1, content: "Fix it" }],
  };
  expect(await read(JSON.stringify(exported), { format: undefined })).toMatchObject({
    records: [
      { text: "Fixed the cart.", session: "s7" },
      { text: "Tabs: Likes them.", workspace: "personal", personal: true },
    ],
    skippedTotal: 2,
    warnings: [],
  });
});
