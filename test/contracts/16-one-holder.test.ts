import { expect, test } from "vitest";
import { as, failure, joined, listen, testNode } from "../support/nodes.js";

// Contract 16: a task has at most one holder at a time, and at most one confirmed finish.
// The incident: two agents migrate the same table.

test("in a mesh one of the agents that race gets each task, also once its founder is lost", async () => {
  const founder = testNode();
  const ports = [await listen(founder)];
  const nodes = [founder, await joined(founder, "b"), await joined(founder, "c")];
  for (const node of nodes.slice(1)) ports.push(await listen(node));
  for (const [index, node] of nodes.entries()) {
    const value = ports.filter((_, other) => other !== index).map(({ url }) => url);
    await as(node).configSet({ key: "quorum.peers", value });
  }
  for (const node of nodes.slice(1)) await as(node).sync();
  expect(await as(founder).voters({})).toMatchObject({ needed: 2, voters: Array(3).fill({ counts: true }) });

  const race = async (racers) => {
    const { id } = await as(nodes[1]).taskAdd({ title: "Migrate the orders table" });
    const agents = racers.flatMap((node) => ["one", "two"].map((session) => as(node, { session })));
    const claims = await Promise.all(agents.map((agent) => agent.taskClaim({ id }).catch((error) => error)));
    expect(claims.map(({ code = "won" }) => code).sort()).toEqual([
      ...agents.slice(1).map(() => "already_claimed"),
      "won",
    ]);
    const ends = await Promise.allSettled(agents.map((agent) => agent.taskDone({ id })));
    expect(ends.map(({ status }) => status === "fulfilled")).toEqual(claims.map(({ code }) => !code));
  };
  for (let round = 0; round < 5; round++) await race(nodes);
  await ports[0].stop();
  await founder.close();
  for (let round = 0; round < 5; round++) await race(nodes.slice(1));

  const { id } = await as(nodes[1]).taskAdd({ title: "Without a majority" });
  await ports[2].stop();
  const { code, message } = await failure(as(nodes[1]).taskClaim({ id }));
  expect([code, message]).toEqual([
    "peer_unreachable",
    expect.stringMatching(/needs 2 of the 3 voters.* c cannot be asked/),
  ]);
  await as(nodes[2])
    .sync()
    .catch(() => {});
  expect((await as(nodes[2]).taskClaim({ id })).task.id).toBe(id);
});
