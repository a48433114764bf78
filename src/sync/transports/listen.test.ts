import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { joined, listen, testNode } from "../../../test/support/nodes.js";

test("closing the peer port ends a connection that is still in its TLS handshake", async () => {
  const hub = testNode();
  const { url, stop } = await listen(hub);
  const early = connect(Number(new URL(url).port), "127.0.0.1");
  onTestFinished(() => void early.destroy());
  await once(early.resume(), "connect");
  // Connections are accepted in order, so by the end of this one the first is the server's.
  await joined(hub, "edge");

  const stopped = stop();
  await expect.poll(() => early.closed).toBe(true);
  await stopped;
});
