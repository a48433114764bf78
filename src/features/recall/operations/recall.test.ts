import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { as, BUILDER, movableClock, testNode } from "../../../../test/support/nodes.js";
import { systemClock } from "../../../environment.js";
import { DAY_MS } from "../../../limits.js";

const cases = JSON.parse(readFileSync(new URL("../../../../test/cases/recall.json", import.meta.url), "utf8"));

async function holding(texts, options = {}) {
  const node = testNode(options);
  const agent = as(node, { subject: "notes" });
  for (const text of texts) await agent.remember(typeof text === "string" ? { text } : text);
  const recall = async (query, more = {}) => (await agent.recall({ query, ...more })).results.map(({ text }) => text);
  return { node, agent, recall };
}

describe("a query is words, never syntax", () => {
  test.each(cases)("$query in $text", async ({ text, query, found }) => {
    const { recall } = await holding([text, "Lunch is served from noon."]);
    expect(await recall(query)).toEqual(found ? [text] : []);
  });

  test.each([
    ["The user_id column is indexed.", "userId"],
    ["Parse it with XMLHttpRequest.", "http request"],
    ["Call getUserById first.", "getuserbyid"],
    ["It lives in C:\\Users\\ci\\build.log", "build.log"],
    ["Fixed in 9f3c2ab41d7e55.", "9f3c2ab"],
    ["The parser is written in C++.", "c++"],
    ["Mail ops@example.org about it.", "example.org"],
    ["We bought a second rack.", "buying"],
    ["Will owns the invoices.", "will"],
    ["Don’t touch Maria’s branch.", "maria's"],
    ["Die Straße ist gesperrt.", "STRASSE"],
    ["Сервер перезагружается ночью.", "сервер"],
    ["데이터베이스를 금요일에 이전합니다.", "데이터베이스"],
    ["ระบบจะปิดปรับปรุงวันศุกร์", "ปรับปรุง"],
    ["我的猫很可爱", "猫"],
    ["使用Redis缓存会话", "redis"],
    ["ＡＰＩキーを更新", "api"],
    ["डेटाबेस शुक्रवार को बदलेगा", "डेटाबेस"],
    ["Shipped 🚀 at last.", "🚀"],
    ["Canary first, then the rest.", "NEAR(canary rest, 2) OR -then ^first {a b}: *"],
  ])("%s is found by %s", async (text, query) => {
    const { recall } = await holding([text, "Lunch happens around noon."]);
    expect(await recall(query)).toEqual([text]);
  });

  test("any text finds itself, and no query fails", async () => {
    const { agent } = await holding([]);
    const text = fc
      .oneof(fc.string({ unit: "binary" }), fc.string({ unit: "grapheme" }), fc.string())
      .filter((s) => /\S/.test(s));
    await fc.assert(
      fc.asyncProperty(text, async (noise) => {
        const { id } = await agent.remember({ text: noise, allowSecret: true });
        const { results } = await agent.recall({ query: noise });
        if (/[a-z0-9]/i.test(noise)) expect(results.map((result) => result.id)).toEqual([id]);
        await agent.forget({ id });
        expect((await agent.recall({ query: noise })).results).toEqual([]);
      }),
      { seed: 5, numRuns: 150 },
    );
  });
});

describe("what ranks first", () => {
  test("a whole identifier beats its parts", async () => {
    const { recall } = await holding([
      "Ops saw 4411 errors.",
      "OPS-4412 is closed.",
      "Ticket OPS-4411 tracks the flaky nightly deploy.",
    ]);
    expect((await recall("OPS-4411"))[0]).toContain("Ticket");
  });

  test("an error string to the letter beats its words in another order", async () => {
    const quoting = "The uploader died overnight with no space left on device while it wrote its cache.";
    const { recall } = await holding(["The device left no space.", quoting, "Lunch is at noon."]);
    expect((await recall("no space left on device"))[0]).toBe(quoting);
  });

  test.each(["kuberentes", "kubernets", "kubernettes", "kuburnetes", "ukbernetes", "cubernetes", "ubernetes"])(
    "the typo %s finds its word",
    async (typo) => {
      const { recall } = await holding(["Upgrade Kubernetes on Monday.", "Upgrade the printer."]);
      expect((await recall(`upgrade ${typo}`))[0]).toContain("Kubernetes");
    },
  );

  test("a word that is known, short or a number is never taken for a typo", async () => {
    const { recall } = await holding([
      "The trial ends soon.",
      "The trail is muddy.",
      "Port 54321 is open.",
      "Feed the cats.",
    ]);
    expect(await recall("trial")).toEqual(["The trial ends soon."]);
    expect(await recall("54312 bats")).toEqual([]);
  });

  test("near-duplicates do not crowd out the rest", async () => {
    const runs = Array.from(
      { length: 100 },
      (_, run) => `Nightly backup of the orders database finished cleanly, run ${run}.`,
    );
    const other =
      "Restoring any backup of the orders database takes a key that only the recovery account holds, so ask first.";
    const { recall } = await holding([...runs, other]);
    expect(await recall("orders database backup", { limit: 3 })).toContain(other);
  });

  test("a subject or a tag is found by its words, and a named subject comes first", async () => {
    const { recall } = await holding([
      { text: "Prefers tea, unlike Omar.", subject: "Ines", tags: ["drinks"] },
      { text: "Prefers coffee with milk.", subject: "Omar" },
    ]);
    expect((await recall("what does Omar prefer?"))[0]).toContain("coffee");
    expect(await recall("drinks")).toEqual(["Prefers tea, unlike Omar."]);
  });

  test("a period favours what happened in it, and alone it lists what did", async () => {
    const clock = { ...systemClock, now: () => Date.parse("2026-06-10T12:00:00Z") };
    const { recall } = await holding(
      [
        { text: "The deploy failed.", at: "2026-01-05" },
        { text: "The deploy failed on a full disk in the builder.", at: "2026-03-20" },
        { text: "Rotated the signing keys.", at: "2026-06-09T15:00:00Z" },
      ],
      { clock },
    );
    expect((await recall("which deploy failed last March?"))[0]).toContain("full disk");
    expect(await recall("what happened yesterday?")).toEqual(["Rotated the signing keys."]);
    expect(await recall("zebras yesterday")).toEqual([]);
  });

  test("the reply to a matching question comes with it, and a mere neighbour does not", async () => {
    const { recall } = await holding([
      "Lunch is at noon.",
      "Which region hosts billing?",
      "Frankfurt, since spring.",
      "Buy toner.",
    ]);
    expect(await recall("billing region")).toEqual(["Which region hosts billing?", "Frankfurt, since spring."]);
  });

  test("a long document with the rare word beats short memories with the common one, and shows its passage", async () => {
    const filler = "Routine paragraph about nothing much. ".repeat(700);
    const { agent } = await holding([
      ...Array.from({ length: 40 }, (_, n) => `Ledger ${n} closed.`),
      `${filler}\nTo failover the ledger, promote the replica.\n${filler}`,
    ]);
    const [first, second] = (await agent.recall({ query: "failover of a ledger" })).results;
    expect(first.passage).toMatch(/^To failover the ledger, promote the replica/);
    expect(second.passage).toBeUndefined();
  });

  test("of equal matches the latest comes first", async () => {
    const { agent } = await holding(
      Array.from({ length: 60 }, (_, n) => ({ text: `Lighthouse ${100 + n}`, session: `s${n}` })),
    );
    const ids = (await agent.list({ limit: 60 })).results.map(({ id }) => id);
    expect((await agent.recall({ query: "lighthouse" })).results.map(({ id }) => id)).toEqual(ids.slice(0, 10));
  });

  test("an explanation adds up to its score", async () => {
    const { agent } = await holding([
      { text: "Staging deploys need the VPN.", subject: "staging" },
      "Deploys are slow.",
    ]);
    const { results } = await agent.recall({ query: "staging deplyos", explain: true });
    expect(results[0].explain).toMatchObject({ matched: ["stage", "deplyos → deploy"], factors: { subject: 1.5 } });
    for (const { score, explain } of results) {
      const sum = Object.values(explain.parts).reduce((a, b) => a + b, 0);
      expect(Object.values(explain.factors).reduce((a, b) => a * b, sum)).toBeCloseTo(score, 4);
    }
  });
});

describe("what is returned", () => {
  test("filters apply before the cut-off", async () => {
    const { node, recall } = await holding(
      Array.from({ length: 700 }, (_, n) => `cache ${"word ".repeat(n % 40)}${n}`),
    );
    const text = `The cache is described ${"at great length ".repeat(50)}`;
    await as(node, { agent: "scribe" }).remember({
      text,
      subject: "redis",
      tags: ["rare"],
      pin: true,
      at: "2020-02-02",
    });
    expect(await recall("cache")).not.toContain(text);
    for (const filter of [
      { about: "redis" },
      { by: "Scribe" },
      { tag: "rare" },
      { until: "2021-01-01" },
      { pinned: true },
    ]) {
      expect(await recall("cache", filter)).toEqual([text]);
    }
    expect(await recall("cache", { kind: "decision" })).toEqual([]);
  });

  test("a caller confined to a subject gets no neighbour about another", async () => {
    const { node } = await holding([
      { text: "Which region hosts billing?", subject: "ines" },
      { text: "Frankfurt.", subject: "omar" },
    ]);
    const { results } = await node.call(
      "recall",
      { query: "billing" },
      { ...BUILDER, scope: { workspaces: null, about: "ines" } },
    );
    expect(results.map(({ subject }) => subject)).toEqual(["ines"]);
  });

  test("revised, forgotten and expired text is not found", async () => {
    const clock = movableClock(systemClock);
    const { agent, recall } = await holding([{ text: "The freeze is on.", expires: "1d" }], { clock });
    const { id } = await agent.remember({ text: "Use the blue pool." });
    await agent.revise({ id, text: "Use the green cluster." });
    expect(await recall("blue pool")).toEqual([]);
    expect(await recall("green freeze")).toHaveLength(2);
    await agent.forget({ id });
    clock.move(2 * DAY_MS);
    expect(await recall("green freeze")).toEqual([]);
  });

  test("other workspaces count only when asked for, and then in one ranking", async () => {
    const { node, agent, recall } = await holding(["The printer is upstairs.", "Lunch is at noon."]);
    const before = await agent.recall({ query: "printer toner", explain: true });
    await as(node, { workspace: "personal" }).remember({ text: "Printer toner is in the drawer." });
    expect((await agent.recall({ query: "printer toner", explain: true })).results).toEqual(before.results);
    expect(await recall("printer toner", { also: ["personal", "absent"] })).toEqual([
      "Printer toner is in the drawer.",
      "The printer is upstairs.",
    ]);
  });

  test("a budget leaves out whole results and counts them", async () => {
    const { agent } = await holding([
      `Proxy ${"settings ".repeat(200)}`,
      "The proxy is slow.",
      "The proxy logs a lot.",
    ]);
    const { results, omitted } = await agent.recall({ query: "proxy settings", budget: 40 });
    expect(results.map(({ text }) => text).sort()).toEqual(["The proxy is slow.", "The proxy logs a lot."]);
    expect(omitted).toBe(1);
  });

  test("without embeddings, hybrid says that it used text, and semantic is refused", async () => {
    const { agent } = await holding(["The proxy is slow."]);
    expect(await agent.recall({ query: "proxy", mode: "hybrid" })).toMatchObject({
      mode: "text",
      notice: expect.stringContaining("are off"),
    });
    await expect(agent.recall({ query: "proxy", mode: "semantic" })).rejects.toMatchObject({ code: "invalid_input" });
  });
});
