import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { hang } from "../../../../test/support/embedder.js";
import { finding, saying, testExtractor } from "../../../../test/support/extractor.js";
import { as, joined, listen, movableClock, tempDir, testNode } from "../../../../test/support/nodes.js";
import { systemClock } from "../../../environment.js";
import { LIMITS } from "../../../limits.js";

const OSLO = "Ann lives in Oslo.";

async function extracting(answer = () => finding(OSLO), options = {}) {
  const clock = movableClock(options.clock ?? systemClock);
  const [node, model] = [testNode({ ...options, clock }), await testExtractor(answer)];
  const app = as(node, { subject: "ann" });
  await app.configSet({ key: "extractor.url", value: model.url });
  return {
    node,
    app,
    model,
    clock,
    step: async () => (await (await node.parts.extractor()).step()).state,
    report: async () => (await app.status()).extractor,
    facts: async () => (await app.list()).results.map(({ text }) => text),
  };
}

test("it is off by default, and takes only what is written once it is on", async () => {
  const [app, model] = [as(testNode()), await testExtractor()];
  expect((await app.capture({ messages: "I moved.", wait: true })).notice).toMatch(/No extractor/);
  expect(await app.status()).not.toHaveProperty("extractor");
  await app.configSet({ key: "extractor.url", value: model.url });
  await app.capture({ messages: "I moved again." });
  expect((await app.status()).extractor).toEqual({ pending: 1, failed: 0, error: null, personal: "local" });
  await app.configSet({ key: "extractor.url", value: "none" });
  await app.configSet({ key: "extractor.url", value: model.url });
  expect([(await app.extractorRun()).pending, model.requests]).toEqual([0, []]);
});

test("a fact has its source and the turn's date, and replaces only what was offered", async () => {
  const { app, model } = await extracting(() => finding({ text: OSLO, replaces: [1, 2, 3, 0, -1] }));
  const rome = await app.remember({ text: "Ann lives in Rome.", at: "2020-01-01" });
  await app.remember({ text: "Ann lives by the rules.", at: "2019-01-01", pin: true });
  await app.remember({ text: "Ann lives in Lima.", at: "2024-01-01" });
  await app.remember({ text: "Bob moved to Oslo.", at: "2020-01-01", subject: "bob" });
  const { episodes, memories } = await app.capture({ messages: "I moved to Oslo.", at: "2022-02-02", wait: true });
  expect(await app.get({ id: memories[0] })).toMatchObject({
    text: OSLO,
    subject: "ann",
    at: expect.stringMatching(/^2022-02-0/),
    meta: { episode: episodes[0] },
    replaces: [rome.id],
  });
  expect(model.requests[0].prompt).toMatch(/\d\. Ann lives in Rome/);
  expect(model.requests[0].prompt).not.toMatch(new RegExp(`Bob|Lima|${rome.id.slice(0, 8)}`));
  expect((await app.capture({ messages: "I moved to Oslo." })).memories).toEqual(memories);
});

test("a fact that is current already is not stored again, however old", async () => {
  const { app, facts } = await extracting(() => finding({ text: "ann lives in oslo", replaces: [1] }, "Tea.", "Tea."));
  await app.remember({ text: OSLO });
  for (let number = 0; number < 12; number++) await app.remember({ text: `Note ${number}` });
  expect((await app.capture({ messages: "Hello.", wait: true })).memories).toHaveLength(1);
  expect(await facts()).toHaveLength(14);
});

test("an episode that is forgotten before its turn is not sent, and one that is purged meanwhile yields nothing", async () => {
  const { app, model, facts } = await extracting();
  const [first, second] = [await app.capture({ messages: "One." }), await app.capture({ messages: "Two." })];
  await app.forget({ id: first.episodes[0] });
  model.answer = () => app.forget({ id: second.episodes[0], purge: true }).then(() => finding(OSLO));
  expect(await app.extractorRun()).toMatchObject({ pending: 0, memories: 0 });
  expect([model.requests.length, await facts()]).toEqual([1, []]);
});

test("a memory that is revised while the model works is not replaced", async () => {
  const { app, model } = await extracting();
  const { id } = await app.remember({ text: "Ann lives in Rome." });
  model.answer = () => app.revise({ id, text: "Ann works in Rome." }).then(() => finding({ text: OSLO, replaces: 1 }));
  const { memories } = await app.capture({ messages: "I moved.", wait: true });
  expect((await app.get({ id: memories[0] })).replaces ?? []).toEqual([]);
});

test.each([
  ["prose", saying("Ann seems nice."), /list of facts/],
  ["a web page", { body: "<html>" }, /shape of OpenAI's chat API/],
  ["no end", saying("x".repeat(LIMITS.extractorAnswerBytes)), /longer than/],
  ["an error", { status: 500, body: { error: "out of memory" } }, /500: out of memory/],
])("an episode that is answered with %s is set aside, and the next goes through", async (_, bad, error) => {
  const { app, model, clock, step, report } = await extracting(({ prompt }) => (/Bad/.test(prompt) ? bad : finding()));
  for (const messages of ["Bad.", "Good."]) await app.capture({ messages });
  for (let attempt = 0; attempt < LIMITS.extractorAttempts; attempt++) {
    expect([await step(), await step()]).toEqual(["failed", "paused"]);
    clock.move(LIMITS.extractorBackoffMaxMs);
  }
  expect(await report()).toMatchObject({ pending: 1, failed: 1, error: expect.stringMatching(error) });
  expect(await app.extractorRun()).toMatchObject({ pending: 0, failed: 1, error: null });
  expect((await app.doctor()).checks).toContainEqual(expect.objectContaining({ name: "extractor", ok: false }));
  model.answer = () => finding(OSLO);
  expect(await app.extractorRun({ retry: true })).toMatchObject({ failed: 0, memories: 1 });
});

test("an outage costs no attempts, Retry-After is obeyed, and the key is shown nowhere", async () => {
  const refusing = ({ authorization }) => ({
    status: 429,
    headers: { "retry-after": "600" },
    body: { error: authorization },
  });
  const { app, model, clock, step, report } = await extracting(refusing);
  const keyFile = join(tempDir(), "key");
  writeFileSync(keyFile, "open-sesame\r\n");
  await app.configSet({ key: "extractor.keyFile", value: keyFile });
  expect((await app.capture({ messages: "I moved.", wait: true })).notice).toMatch(/not finished/);
  for (let round = 0; round < LIMITS.extractorAttempts; round++) {
    clock.move(500_000);
    expect(await step()).toBe("paused");
    clock.move(101_000);
    expect(await step()).toBe("down");
  }
  expect(model.requests[0].authorization).toBe("Bearer open-sesame");
  expect(await report()).toMatchObject({ pending: 1, failed: 0, error: expect.stringMatching(/429/) });
  expect(JSON.stringify([await app.status(), await app.doctor()])).not.toContain("sesame");
  model.stop();
  expect(await app.extractorRun()).toMatchObject({ pending: 1, error: expect.stringMatching(/did not answer/) });
});

test("a server that refuses the tuning is asked plainly from then on", async () => {
  const { app, model } = await extracting((request) =>
    request.response_format ? { status: 400, body: {} } : finding(),
  );
  for (const messages of ["One.", "Two."]) await app.capture({ messages });
  expect([(await app.extractorRun()).error, model.requests.length]).toEqual([null, 3]);
});

test("a server that hangs holds up no write, and is given up on", async () => {
  let timeOut;
  const after = (ms, task, options) => {
    if (ms === LIMITS.extractorRequestMs) timeOut = task;
    return systemClock.after(ms, task, options);
  };
  const { app, model, step, report } = await extracting(hang, { clock: { ...systemClock, after } });
  await app.capture({ messages: "One." });
  const stepping = step();
  await expect.poll(() => model.requests.length).toBe(1);
  expect((await app.capture({ messages: "Two." })).created).toBe(true);
  timeOut();
  expect([await stepping, await report()]).toMatchObject([
    "failed",
    { pending: 2, error: expect.stringMatching(/did not answer within/) },
  ]);
});

test("the queue outlasts a worker that closes in mid-request, and a rebuild; an episode queued again adds nothing", async () => {
  const [home, syncInBackground] = [tempDir(), vi.fn(async () => {})];
  const { node, app, model } = await extracting(hang, { home, syncInBackground });
  const { episodes } = await app.capture({ messages: "I moved." });
  node.startWorker();
  await expect.poll(() => model.requests.length).toBe(1);
  await node.close();
  expect(syncInBackground).toHaveBeenCalledOnce();

  model.answer = () => finding(OSLO);
  const next = testNode({ home });
  await as(next).rebuild();
  next.startWorker();
  await expect.poll(async () => (await as(next).list()).total).toBe(1);
  next.parts.extractionQueue.add("ops", episodes, "capture");
  expect([(await as(next).extractorRun()).pending, model.requests.length]).toEqual([0, 2]);
});

test("episodes that sync or an import brings are not queued, and facts reach the fleet", async () => {
  const { node: hub, app, model, facts, report } = await extracting();
  await listen(hub);
  const edge = as(await joined(hub, "edge"));
  await edge.configSet({ key: "extractor.url", value: model.url });
  await edge.capture({ messages: "I moved." });
  const stranger = as(testNode());
  await stranger.capture({ messages: "Hello." });
  await app.import({ records: (await stranger.export()).records });
  expect([(await app.list({ kind: "episode" })).total, (await report()).pending]).toEqual([2, 0]);
  await edge.extractorRun();
  expect(await facts()).toEqual([OSLO]);
});

test("a hook's facts stay personal, and come unasked only in their project", async () => {
  const text = "The integration tests must run against the Postgres container.";
  const { node, app, facts } = await extracting(() => finding(text));
  await app.episodeAdd({ asked: "Why do the tests fail?", answered: "They need Postgres." });
  await app.extractorRun();
  expect(await facts()).toEqual([]);
  expect((await as(node, { workspace: "personal" }).list()).results).toMatchObject([{ text, subject: "ops" }]);
  const shownIn = async (workspace) => {
    const agent = as(node, { workspace });
    const query = "How do I run the integration tests against the Postgres container?";
    const { results } = await agent.recall({ query, also: "personal", unasked: true });
    return [results.length, (await agent.brief({ personal: "personal" })).personal.length];
  };
  expect([await shownIn("ops"), await shownIn("garden")]).toEqual([
    [1, 1],
    [0, 0],
  ]);
});

test("a personal episode goes to another machine only if its owner says so", async () => {
  const { app, report } = await extracting();
  const fetched = vi.spyOn(globalThis, "fetch").mockImplementation(async () => Response.json(finding().body));
  await app.episodeAdd({ asked: "Queued while the extractor was here." });
  const { warnings } = await app.configSet({ key: "extractor.url", value: "https://models.example/v1" });
  expect(warnings.join()).toMatch(/not sent.*extractor\.personal/);
  await app.episodeAdd({ asked: "Not queued." });
  expect(await report()).toMatchObject({ pending: 1, personal: "withheld" });
  expect([(await app.extractorRun()).pending, fetched.mock.calls]).toEqual([0, []]);

  expect((await app.configSet({ key: "extractor.personal", value: true })).warnings.join()).toMatch(/are sent/);
  await app.episodeAdd({ asked: "Sent." });
  expect([(await app.extractorRun()).personal, fetched.mock.calls.length]).toEqual(["sent", 1]);
});
