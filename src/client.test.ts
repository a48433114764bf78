import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { testApi } from "../test/support/api.js";
import { as, BUILDER } from "../test/support/nodes.js";
import { open } from "./index.js";

async function thin(options) {
  const client = await open(options);
  onTestFinished(() => client.close());
  return client;
}

test("the thin client gives the node's own results and errors", async () => {
  const { node, url, bearer } = await testApi();
  const client = await thin({ url: `${url}/`, token: (await bearer()).token });
  const remote = client.as(BUILDER);
  const { id } = await remote.remember({ text: "Deploys need the VPN.", tags: ["a, b"], at: new Date(0) });
  expect(await remote.get({ id })).toEqual(await as(node).get({ id }));

  const outcome = (call) => call.catch((error) => [error.name, error.toJSON(), error.toolHint]);
  for (const [name, input] of [
    ["revise", { id, text: "x", base: "0".repeat(64) }],
    ["get", { id: "ffff" }],
    ["list", { limit: -1 }],
  ]) {
    expect(await outcome(remote[name](input))).toEqual(await outcome(as(node)[name](input)));
  }
  await expect(client.remember({ text: "x" })).rejects.toMatchObject({ missing: ["workspace", "session", "subject"] });
  await expect(remote.as({ agent: "governor" }).list()).rejects.toMatchObject({ code: "forbidden" });
  await expect(remote.invite()).rejects.toMatchObject({ code: "forbidden" });
});

test("it names what is wrong with its address or token", async () => {
  const { url, close } = await testApi();
  await expect(open({ url })).rejects.toMatchObject({ code: "unauthenticated" });
  await expect(open({ url: "localhost:7440", token: "t" })).rejects.toMatchObject({ code: "invalid_input" });
  const client = await thin({ url, token: "fmt1_wrong" });
  await expect(client.status()).rejects.toMatchObject({ code: "unauthenticated" });
  await close();
  await expect(client.status()).rejects.toMatchObject({ code: "peer_unreachable" });

  const proxy = createServer((_, response) => response.writeHead(502).end("<h1>Bad Gateway</h1>"));
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const behind = await thin({ url: `http://127.0.0.1:${proxy.address().port}`, token: "fmt1_x" });
  await expect(behind.status()).rejects.toThrow(/answered 502/);
});
