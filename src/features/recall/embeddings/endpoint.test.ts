import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testEmbedder } from "../../../../test/support/embedder.js";
import { tempDir } from "../../../../test/support/nodes.js";
import { EndpointEmbedder } from "./endpoint.js";

test.each([0, 290])("a refusal that quotes the key after %i characters is passed on without it", async (offset) => {
  const server = await testEmbedder();
  const keyFile = join(tempDir(), "key");
  writeFileSync(keyFile, "open-sesame-0123456789\n");
  const before = "x".repeat(offset);
  server.answer = () => ({ status: 401, body: { error: { message: `${before}open-sesame-0123456789 is wrong` } } });

  const embedder = new EndpointEmbedder({ url: server.url, model: "toy", keyFile });
  await expect(embedder.embed(["text"], new AbortController().signal)).rejects.toThrow(`401: ${before}… is wrong`);
});
