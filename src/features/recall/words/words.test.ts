import { expect, test } from "vitest";
import cases from "../../../../test/cases/words.json";
import { as, BUILDER, testNode } from "../../../../test/support/nodes.js";
import { putMemory } from "../../memory/remember.js";
import { periodIn } from "./period.js";

const OTHERS = ["Lunch is at noon on the terrace.", "The printer upstairs jams often."];

/** A query, the text that must come first, and any that might be taken for it. */
const MORE = [
  ["серверы", "Логи лежат на серверах в Риге."],
  ["договор с поставщиками", "Поставщик подписал договоры.", "Встреча с командой."],
  ["Sicherung", "Die Datenbanksicherung läuft nachts."],
  ["Datenbanksicherung", "Die Sicherung der Datenbank läuft nachts."],
  ["Rechnungen", "Die Rechnung geht an die Buchhaltung."],
  ["où sont les factures ?", "Chaque facture va au comptable.", "Où sont les clés ? Elles sont sur les étagères."],
  ["διακομιστές", "Ο διακομιστής είναι στην Αθήνα."],
  ["الخادم", "لدينا خادم جديد"],
  ["שרת", "עדכנו את השרת אתמול"],
  ["השרתים", "יש לנו שרתים חדשים"],
  ["config", "Configuration lives in one file."],
  ["healthcheck", "The health check runs every minute."],
  ["12,500", "Budget is 12500 euros.", "Room 12 seats 500."],
  ["1000000", "Die Grenze ist 1.000.000 Zeilen."],
  ["v2.10.1", "We pinned the parser to 2.10.1", "Room v2 has 10 chairs and 1 desk"],
  ["3.12.4", "The image has python-3.12.4 in it.", "Floor 3 has 12 desks and 4 doors"],
  ["❤", "Support said ❤️ to the fix."],
  ["which services use Go?", "The billing service is written in Go.", "The billing service went down."],
  ["who doesn't eat meat", "Ann does not eat meat or fish.", "Bob eats meat."],
].map(([query, ...memories]) => ({ query, memories: [...memories, ...OTHERS] }));

test.each([...cases, ...MORE])("$query finds $memories.0", async ({ query, memories }) => {
  const agent = as(testNode(), { subject: "notes" });
  for (const [session, text] of memories.entries()) await agent.remember({ text, session: `s${session}` });
  const [first, second] = (await agent.recall({ query })).results;
  expect(first?.text).toBe(memories[0]);
  expect(first.score).toBeGreaterThan(second?.score ?? 0);
});

test("a word itself comes before the longer words that start with it", async () => {
  const agent = as(testNode());
  const texts = ["The auth token lasts an hour and is then renewed.", "Authentication fails."];
  for (const text of texts) await agent.remember({ text });
  expect((await agent.recall({ query: "auth" })).results.map(({ text }) => text)).toEqual(texts);
});

test.each([
  ["why this may fail", undefined],
  ["logging in may take a while", undefined],
  ["port 22 may be closed", undefined],
  ["may 3 agents edit it", undefined],
  ["what broke in may", "2026-05-01 2026-06-01"],
  ["in May we shipped what?", "2026-05-01 2026-06-01"],
  ["on may 3 what failed", "2026-05-03 2026-05-04"],
  ["what changed since June", "2026-06-01 2026-09-09"],
  ["anything since Monday?", "2026-09-07 2026-09-09"],
])("the time in: %s", (query, expected) => {
  const nowMs = Date.parse("2026-09-09T12:00:00Z");
  const period = periodIn(query, { nowMs, newestMs: () => nowMs });
  const days = period && [period.since, period.until].map((ms) => new Date(ms).toISOString().slice(0, 10));
  expect(days?.join(" ")).toBe(expected);
});

test("half a surrogate pair is mended, also in what is stored already", async () => {
  const node = testNode();
  const text = "Launch went well \ud83c";
  await as(node).remember({ text, tags: [text], meta: { text } });
  expect(await as(node).remember({ text })).toMatchObject({ created: false });
  const draft = putMemory("1".repeat(32), { text: `Second ${text}`, subject: "launch", at: 0 });
  await node.parts.writer.commit({ author: BUILDER, plan: () => [draft] });
  const answers = [await as(node).recall({ query: "launch" }), await as(node).brief()];
  expect(answers[0].results).toHaveLength(2);
  expect(JSON.stringify(answers)).not.toMatch(/\\ud83c/);
});

test("a filter that misses by letter case names its match, except to a confined caller", async () => {
  const node = testNode();
  await as(node).remember({ text: "The audit is done.", subject: "McÖzil", tags: ["Finance"] });
  for (const read of [as(node).list, (filters) => as(node).recall({ query: "audit", ...filters })]) {
    expect((await read({ about: "mcözil", tag: "FINANCE" })).notice).toMatch(/"McÖzil".*"Finance"/);
    expect((await read({ about: "mc" })).notice).toBeUndefined();
  }
  const confined = as(node, { subject: "mcözil", scope: { workspaces: null, about: "mcözil" } });
  expect((await confined.list({ tag: "finance" })).notice).toBeUndefined();
});
