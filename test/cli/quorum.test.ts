import { expect, test } from "vitest";
import { BUILDER } from "../support/nodes.js";
import { serveMesh, testHome } from "../support/processes.js";
import { surfacesOf } from "../support/surfaces.js";

test("the quorum that serve was given holds for the CLI, the library, HTTP and MCP alike", async () => {
  const [first, second, third] = [testHome(), testHome(), testHome()];
  const served = await serveMesh([first, second, third], 2);
  const surfaces = Object.entries(await surfacesOf(first, served[0].api));
  const writeOnAll = async (what: string) => {
    const answers = [];
    for (const [surface, remember] of surfaces) {
      answers.push(await remember({ ...BUILDER, text: `${what}, through ${surface}`, key: `${what} ${surface}` }));
    }
    return answers;
  };

  await served[2].stop("SIGKILL");
  const confirmed = await writeOnAll("One peer down");
  expect(confirmed).toMatchObject(Array(4).fill({ created: true, copies: 2 }));

  await served[1].stop("SIGKILL");
  // A confirmed write was on the peer's disk before its answer came.
  expect((await second.json("list", "--local")).total).toBe(4);
  const unconfirmed = await writeOnAll("Both peers down");
  const error = { code: "quorum_not_met", message: expect.stringContaining("saved"), copies: 1, required: 2 };
  expect(unconfirmed).toMatchObject(Array(4).fill({ error }));
  expect(await first.run(["remember", "Saved, unconfirmed"])).toMatchObject({
    code: 6,
    stderr: expect.stringMatching(/saved.*\nid: [0-9a-f]{32}\n/),
  });

  // The node that missed it all returns. A retry waits for the same write, and a fresh read there sees every one.
  await third.serve("--listen", served[2].listen);
  expect(await writeOnAll("Both peers down")).toMatchObject(
    unconfirmed.map((answer) => ({ id: answer.error.id, created: false, copies: 2 })),
  );
  expect((await third.json("list", "--fresh")).total).toBe(9);
});
