import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { testHome } from "../support/processes.js";

test("contract 1: the hub is down, and agents go on", async () => {
  const [hub, edge, other] = [testHome(), testHome(), testHome()];
  const served = await hub.serve("--listen", "127.0.0.1:0");
  await edge.join(hub, "edge");
  await other.join(hub, "other");
  await served.stop("SIGKILL");

  expect(await edge.json("remember", "Written while the hub was dead.")).toMatchObject({ created: true, copies: 1 });

  // Worse than dead: the address accepts connections and never answers.
  const sockets = [];
  const silent = createServer((socket) => sockets.push(socket.on("error", () => {})));
  const hangUp = () => {
    silent.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(hangUp);
  await once(silent.listen(Number(new URL(served.listen).port), "127.0.0.1"), "listening");
  expect(await other.json("remember", "Written while the hub hung.")).toMatchObject({ created: true, copies: 1 });
  expect(sockets).not.toHaveLength(0);
  hangUp();

  // Each command is a new process, so what it reads came from the disk.
  expect(await edge.json("recall", "hub")).toMatchObject({
    results: [{ text: "Written while the hub was dead." }],
    freshness: { pending: 1 },
  });

  await hub.serve("--listen", served.listen);
  for (const home of [edge, other, edge]) await home.json("sync");
  expect(await edge.json("list")).toMatchObject({ total: 2, freshness: { pending: 0 } });
});
