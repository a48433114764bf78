import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { hang, testEmbedder, toyVector } from "../../../../test/support/embedder.js";
import { as, movableClock, tempDir, testNode } from "../../../../test/support/nodes.js";
import { systemClock } from "../../../environment.js";
import { LIMITS } from "../../../limits.js";

const CAR = "The automobile broke down.";
const DOCTOR = "A physician visits on Mondays.";

async function embedded(texts = [CAR, DOCTOR]) {
  const embedder = await testEmbedder();
  const clock = movableClock(systemClock);
  const node = testNode({ clock });
  const agent = as(node);
  const ids = [];
  for (const text of texts) ids.push((await agent.remember({ text })).id);
  await agent.embeddingsOn({ url: embedder.url, model: "toy" });
  await agent.embeddingsRun();
  return {
    embedder,
    clock,
    node,
    agent,
    ids,
    step: () => node.parts.embeddings.drain.step(),
    first: async (query, more = {}) => (await agent.recall({ query, ...more })).results[0]?.text,
    backlog: async () => (await agent.status()).embeddings,
    vectors: () => node.parts.store.db.prepare("SELECT count(*) FROM vectors").pluck().get(),
  };
}

const each =
  (embedding) =>
  ({ input }) => ({ body: { data: input.map((_, index) => ({ index, embedding: embedding(index) })) } });

describe("hybrid recall", () => {
  test("is the default once there are vectors, and text mode never calls the embedder", async () => {
    const { agent, embedder, first } = await embedded();
    expect(await agent.recall({ query: "car" })).toMatchObject({ mode: "hybrid", results: [{ text: CAR }] });
    expect(await first("doctor", { mode: "semantic" })).toBe(DOCTOR);
    embedder.requests.length = 0;
    expect(await first("car", { mode: "text" })).toBeUndefined();
    expect(await first("???")).toBeUndefined();
    expect(embedder.requests).toEqual([]);
  });

  test("finds a memory that has no vector yet by its text", async () => {
    const { agent, first, backlog } = await embedded();
    await agent.remember({ text: "Invoices go out monthly." });
    expect(await backlog()).toMatchObject({ pending: 1, failed: 0 });
    expect(await first("invoices")).toBe("Invoices go out monthly.");
  });

  test("finds a long text by its end", async () => {
    const long = `${"Routine paragraph about nothing much. ".repeat(1500)}\n\n${"The automobile is red. ".repeat(40)}`;
    const { first } = await embedded([long, "A car of nothing much, routine paragraph."]);
    expect(await first("vehicle", { mode: "semantic" })).toBe(long);
  });

  test.each(["semantic", "hybrid"])("filters apply before the cut-off in %s mode", async (mode) => {
    const { agent, first } = await embedded([]);
    const records = Array.from({ length: 450 }, (_, n) => ({ text: `automobile ${n}`, key: `a${n}` }));
    await agent.import({ records });
    const far = "Some automobile stands among plenty other unrelated things here.";
    await agent.remember({ text: far, subject: "garage", tags: ["rare"] });
    await agent.embeddingsRun();
    expect(await first("car", { mode, about: "garage" })).toBe(far);
    expect(await first("car", { mode, tag: "rare" })).toBe(far);
  });

  test("a local read does not call an embedder on another machine", async () => {
    const { node, agent } = await embedded();
    expect((await as(node, { local: true }).recall({ query: "car" })).mode).toBe("hybrid");
    await agent.configSet({ key: "embeddings.url", value: "https://embedder.invalid/v1" });
    const { parts } = node;
    parts.embeddings.connection.embed = () => expect.unreachable();
    expect((await as(node, { local: true }).recall({ query: "car" })).notice).toContain("this read is local");
  });
});

describe("vectors follow their records", () => {
  test("through revising, forgetting and purging", async () => {
    const { agent, ids, first, vectors } = await embedded([CAR, DOCTOR, "Lunch is at noon."]);
    expect(await first("car")).toBe(CAR);
    await agent.revise({ id: ids[0], text: "The bicycle is fine." });
    expect(await first("car")).not.toBe("The bicycle is fine.");
    await agent.embeddingsRun();
    expect(await first("bicycle", { mode: "semantic" })).toBe("The bicycle is fine.");
    await agent.forget({ id: ids[0] });
    await agent.forget({ id: ids[1], purge: true });
    expect(await first("doctor bicycle")).not.toMatch(/physician|bicycle/);
    expect(vectors()).toBe(1);
  });

  test("a rebuild leaves its old vectors to the next run, or to a purge", async () => {
    const { agent, ids, first, vectors } = await embedded();
    await agent.rebuild();
    await agent.embeddingsRun();
    expect([vectors(), await first("car")]).toEqual([2, CAR]);
    await agent.rebuild();
    await agent.forget({ id: ids[0], purge: true });
    expect(vectors()).toBe(0);
  });

  test("a text that changes while it is being embedded does not get the old vector", async () => {
    const { agent, embedder, step, backlog, vectors } = await embedded([]);
    const revised = await agent.remember({ text: CAR });
    const forgotten = await agent.remember({ text: DOCTOR });
    embedder.answer = async () => {
      await agent.revise({ id: revised.id, text: "The bicycle is fine." });
      await agent.forget({ id: forgotten.id });
    };
    await step();
    expect([vectors(), (await backlog()).pending]).toEqual([0, 1]);
  });

  test("another model embeds everything again, and the old vectors are never compared with the new", async () => {
    const { agent, first, backlog, vectors } = await embedded();
    await agent.configSet({ key: "embeddings.model", value: "other" });
    expect((await backlog()).pending).toBe(2);
    expect(await agent.recall({ query: "car" })).toMatchObject({ mode: "text", results: [] });
    await agent.embeddingsRun();
    expect([await first("car"), vectors()]).toEqual([CAR, 2]);
  });

  test("so does another size behind the same name", async () => {
    const { agent, embedder, clock, first, vectors } = await embedded();
    embedder.dimensions = 100;
    expect((await agent.recall({ query: "car" })).notice).toContain("100 dimensions");
    await agent.embeddingsRun();
    clock.move(LIMITS.embedderRestMs);
    expect([await first("car"), await first("doctor"), vectors()]).toEqual([CAR, DOCTOR, 2]);
  });

  test("turning embeddings off deletes them, and writes stop queueing", async () => {
    const { agent, node, vectors } = await embedded();
    expect(await agent.embeddingsOff()).toMatchObject({ provider: "none", pending: 0 });
    await agent.remember({ text: "Later." });
    expect([vectors(), node.parts.embeddings.queue.due(0, 10)]).toEqual([0, []]);
  });
});

describe("an embedder that misbehaves", () => {
  test.each([
    ["a server error", () => ({ status: 500, body: { error: "out of memory" } }), "500: out of memory"],
    [
      "a wrong key",
      () => ({ status: 401, body: { error: { message: "Incorrect API key" } } }),
      "401: Incorrect API key",
    ],
    ["a redirect", () => ({ status: 307, headers: { location: "/elsewhere" }, body: "" }), "redirect"],
    ["a web page", () => ({ body: "<html>" }), "shape"],
    ["too few vectors", () => ({ body: { data: [] } }), "0 vectors"],
    ["words for numbers", each(() => ["a", "b"]), "finite numbers"],
    ["nulls", each(() => [1, null]), "finite numbers"],
    ["zeros", each(() => [0, 0]), "all zeros"],
    ["empty vectors", each(() => []), "a list of"],
    ["an endless answer", () => ({ body: "0".repeat(LIMITS.embedderAnswerBytes + 1) }), "longer than"],
  ])("%s blames no text, and recall says that it used text alone", async (_, answer, reason) => {
    // The notice must give this cause, so on a busy machine the deadline may not come first.
    const usual = LIMITS.queryEmbeddingMs;
    LIMITS.queryEmbeddingMs = LIMITS.embedderRequestMs;
    onTestFinished(() => void Object.assign(LIMITS, { queryEmbeddingMs: usual }));
    const { agent, embedder, step, backlog } = await embedded();
    embedder.answer = answer;
    await agent.remember({ text: "Invoices go out monthly." });
    for (let attempt = 0; attempt <= LIMITS.embeddingAttempts; attempt++) expect((await step()).state).toBe("down");
    expect(await backlog()).toMatchObject({ pending: 1, failed: 0, error: expect.stringContaining(reason) });
    expect(await agent.recall({ query: "invoices" })).toMatchObject({
      mode: "text",
      notice: expect.stringContaining(reason),
      results: [{ text: "Invoices go out monthly." }],
    });
    embedder.answer = () => {};
    expect(await agent.embeddingsRun()).toMatchObject({ pending: 0, failed: 0, error: null });
  });

  test("vectors of ever-changing size cost none of the stored ones", async () => {
    const { agent, embedder, step, vectors } = await embedded();
    embedder.answer = each(() => toyVector("x", "toy", 10 + embedder.requests.length));
    await agent.remember({ text: "Invoices go out monthly." });
    expect([(await step()).state, (await step()).state, vectors()]).toEqual(["down", "down", 2]);
  });

  test("retries back off, and obey Retry-After", async () => {
    const { agent, embedder, step } = await embedded();
    await agent.remember({ text: "Invoices go out monthly." });
    embedder.answer = () => ({ status: 503, body: "" });
    expect([await step(), await step(), await step()].map(({ retryAfterMs }) => retryAfterMs)).toEqual([
      250, 500, 1000,
    ]);
    embedder.answer = () => ({ status: 429, headers: { "retry-after": "40" }, body: "" });
    expect((await step()).retryAfterMs).toBe(40_000);
  });

  test("a text that always fails is set aside and counted, and holds up no other", async () => {
    const { agent, embedder, clock, step, first, backlog } = await embedded([]);
    embedder.answer = ({ input }) =>
      input.some((text) => text.includes("poison")) ? { status: 500, body: "" } : undefined;
    for (const text of [CAR, "A poison pill.", DOCTOR]) await agent.remember({ text });
    await step();
    expect(await backlog()).toMatchObject({ pending: 1, failed: 0 });
    // The one step between measures the model.
    expect([(await step()).state, (await step()).state]).toEqual(["worked", "idle"]);
    for (let attempt = 1; attempt < LIMITS.embeddingAttempts; attempt++) {
      clock.move(LIMITS.embeddingBackoffMaxMs);
      await step();
    }
    expect(await backlog()).toMatchObject({ pending: 0, failed: 1, error: null });
    expect([await first("car"), await first("pill")]).toEqual([CAR, "A poison pill."]);
    embedder.answer = () => {};
    expect(await agent.embeddingsRun({ retry: true })).toMatchObject({ pending: 0, failed: 0 });
  });

  test("one that hangs costs one recall its deadline, and the next nothing", async () => {
    const { agent, embedder, node } = await embedded();
    embedder.answer = hang;
    expect((await agent.recall({ query: "automobile" })).notice).toContain("did not answer within");
    const frozen = node.parts.clock.now();
    node.parts.clock.now = () => frozen;
    node.parts.embeddings.connection.embed = () => expect.unreachable();
    expect(await agent.recall({ query: "automobile" })).toMatchObject({
      notice: expect.stringContaining("did not answer within"),
      results: [{ text: CAR }],
    });
  });

  test("one that does not work is not switched to", async () => {
    const { agent, embedder, first } = await embedded();
    embedder.answer = ({ model }) =>
      model === "toy" ? undefined : { status: 404, body: { error: "model not found" } };
    await expect(agent.embeddingsOn({ url: embedder.url, model: "tyo" })).rejects.toThrow("404: model not found");
    expect(await first("car")).toBe(CAR);
  });
});

test("the key comes from its file, and an address may not hold one", async () => {
  const { agent, embedder } = await embedded([]);
  const keyFile = join(tempDir(), "key");
  writeFileSync(keyFile, "open-sesame\n");
  await agent.embeddingsOn({ url: embedder.url.replace("/v1", ""), keyFile });
  expect(embedder.requests.at(-1).authorization).toBe("Bearer open-sesame");
  for (const url of ["http://me:secret@127.0.0.1/v1", "file:///v1", "nonsense"]) {
    await expect(agent.embeddingsOn({ url })).rejects.toMatchObject({ code: "invalid_input" });
  }
});

test("a model that was trained with prefixes gets them, and its vectors from release 1 are made again", async () => {
  const { agent, embedder, node, backlog } = await embedded([CAR]);
  await agent.configSet({ key: "embeddings.model", value: "nomic-embed-text:v1.5" });
  node.parts.store.db.exec("UPDATE vector_spaces SET model = 'openai:nomic-embed-text:v1.5'");
  expect((await backlog()).pending).toBe(1);
  await agent.embeddingsRun();
  await agent.recall({ query: "car" });
  const sent = embedder.requests.flatMap(({ input }) => input);
  expect(sent).toEqual(expect.arrayContaining([CAR, `search_document: ${CAR}`, "search_query: car"]));
});

test("a model whose cosines are all high makes no match strong", async () => {
  const { agent, embedder } = await embedded([]);
  const leaning = (text) => [...toyVector(text), 5];
  embedder.answer = ({ input }) => ({
    body: { data: input.map((text, index) => ({ index, embedding: leaning(text) })) },
  });
  await agent.remember({ text: CAR });
  await agent.embeddingsRun();
  expect(await agent.recall({ query: "who waters plants" })).toMatchObject({
    mode: "hybrid",
    match: expect.not.stringMatching("strong"),
  });
});
