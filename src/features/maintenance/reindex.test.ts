import { expect, test } from "vitest";
import { testEmbedder } from "../../../test/support/embedder.js";
import { as, testNode } from "../../../test/support/nodes.js";
import { saveSetting, setting } from "../../store/settings.js";
import { reindexOlder } from "./reindex.js";

test("while records wait for their turn, they are found and changed as ever, and they keep their vectors", async () => {
  const node = testNode();
  const { store } = node.parts;
  const agent = as(node);
  const old = await agent.remember({ text: "The automobile is red." });
  const next = await agent.remember({ text: "It is blue.", replaces: old.id });
  await agent.import({ records: Array.from({ length: 100 }, (_, n) => ({ text: `Note ${n}.` })) });
  const embedder = await testEmbedder();
  await agent.embeddingsOn({ url: embedder.url, model: "toy" });
  await agent.embeddingsRun();
  // As the migration leaves a home. No text here has a form that version 1 lacked.
  store.db.exec("UPDATE text_traces SET version = 1; DELETE FROM replacements");
  saveSetting(store, "reindexUpTo", 102);

  await reindexOlder(node.parts, 0);
  expect(setting(store, "reindexUpTo")).toBe(70);
  const [note] = (await agent.recall({ query: "Note 3", mode: "text" })).results;
  expect(note.text).toBe("Note 3.");
  await agent.forget({ id: note.id });
  expect(await agent.verify()).toMatchObject({ ok: true });

  await reindexOlder(node.parts, Infinity);
  expect((await agent.get({ id: old.id })).replacedBy).toBe(next.id);
  expect(store.db.prepare("SELECT DISTINCT version FROM text_traces").pluck().all()).toEqual([2]);
  expect((await agent.status()).embeddings.pending).toBe(0);
  expect(await agent.verify()).toMatchObject({ ok: true });
});
