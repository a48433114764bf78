// Tasks and messages in a fleet that still has nodes of release 1.
import { expect, onTestFinished, test } from "vitest";
import { tempDir } from "../../support/processes.js";
import { CURRENT, RELEASES } from "./builds.js";
import { homeOf, openWith } from "./homes.js";

test("an older hub passes tasks and messages on, is named as the voter that cannot vote, and a purge names it", async () => {
  const hub = homeOf(RELEASES[0]);
  await hub.serve();
  const [a, b] = await Promise.all(
    ["a", "b"].map(async (name) => {
      const node = await openWith(CURRENT, { home: tempDir() });
      onTestFinished(() => node.close());
      await node.join({ token: (await hub.json("invite", "--admin")).token, name });
      return node.as({ agent: name, workspace: "ops", session: "1" });
    }),
  );
  const { id } = await a.taskAdd({ title: "Migrate" });
  const sent = await a.send({ text: "Hello" });
  await b.sync();
  expect((await b.inbox({})).results).toMatchObject([{ text: "Hello" }]);
  await expect(b.taskClaim({ id })).rejects.toMatchObject({
    code: "peer_unreachable",
    message: expect.stringContaining("runs an earlier release (0.1.0)"),
  });
  expect((await a.forget({ id: sent.id, purge: true })).mustUpgrade).toHaveLength(1);

  // The older node stores and forwards the roster's new kind of entry.
  await a.votersSet({ nodes: ["a"], force: true });
  await a.taskClaim({ id });
  await a.sync();
  await b.sync();
  expect((await b.voters({})).voters).toMatchObject([{ name: "a" }]);
  expect(await hub.json("verify")).toMatchObject({ ok: true });
});
