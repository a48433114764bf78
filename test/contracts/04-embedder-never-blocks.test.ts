import { expect, test } from "vitest";
import { hang, testEmbedder } from "../support/embedder.js";
import { testHome } from "../support/processes.js";

// Contract 4: no write and no text recall waits for an embedder.
// The incident: the embedder stalls, every write takes seconds, and agents stop using memory.

test("while the embedder hangs, fails or talks nonsense, agents go on; after a kill the queue drains", async () => {
  const embedder = await testEmbedder();
  const home = testHome();
  const backlog = async () => (await home.json("status")).embeddings;
  await home.json("remember", "The automobile broke down.");
  expect(await home.json("embeddings", "on", "--url", embedder.url, "--model", "toy")).toMatchObject({ pending: 0 });

  const faults = {
    invoices: () => ({ status: 500, body: { error: "out of memory" } }),
    rotas: () => ({ body: { data: [{ index: 0, embedding: ["up", null] }] } }),
    physician: hang,
  };
  for (const [word, answer] of Object.entries(faults)) {
    embedder.answer = answer;
    embedder.requests.length = 0;
    const { id } = await home.json("remember", `Ask about the ${word}.`);
    expect((await home.json("recall", word, "--mode", "text")).results).toMatchObject([{ id }]);
    // Neither waited for it, since neither called it.
    expect(embedder.requests).toEqual([]);
    expect(await home.json("recall", word)).toMatchObject({
      mode: "text",
      notice: expect.stringContaining("text alone"),
      results: [{ id }],
    });
  }

  // The worker's batch is now stuck in the embedder. Its own process still takes writes, and so do others.
  embedder.requests.length = 0;
  const { token } = await home.json("token", "create", "--agent", "builder");
  const worker = await home.serve();
  await expect.poll(() => embedder.requests.length).toBe(1);
  const remote = testHome({ FLEETMEM_URL: worker.api, FLEETMEM_TOKEN: token });
  await remote.json("remember", "Written through the worker.");
  await home.json("remember", "Written beside the worker.");
  expect((await remote.json("recall", "written", "--mode", "text")).results).toHaveLength(2);
  await worker.stop("SIGKILL");
  expect(await backlog()).toMatchObject({ pending: 5, failed: 0 });

  embedder.answer = () => {};
  await home.serve();
  await expect.poll(backlog).toMatchObject({ pending: 0, failed: 0, error: null });
  const { mode, results } = await home.json("recall", "doctor");
  expect([mode, results[0].text]).toEqual(["hybrid", "Ask about the physician."]);
});

test("a worker whose embedder hangs still stops when told to", async () => {
  const embedder = await testEmbedder();
  const home = testHome();
  await home.json("embeddings", "on", "--url", embedder.url);
  embedder.answer = hang;
  embedder.requests.length = 0;
  await home.json("remember", "Ask about the invoices.");
  const worker = await home.serve();
  await expect.poll(() => embedder.requests.length).toBe(1);
  expect((await worker.stop("SIGTERM")).code).toBe(0);
  // Had it waited for the request to time out, it would have asked again to see whose fault that was.
  expect(embedder.requests).toHaveLength(1);
});
