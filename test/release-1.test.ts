// The quick part of .ci/lanes/release, on a home that release 1 made once.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { systemClock } from "../src/environment.js";
import { FleetmemError } from "../src/errors.js";
import { authenticate } from "../src/features/fleet/tokens.js";
import { answersOf, KEYED_WRITE, LEAD } from "./lanes/release/stored.js";
import { as, movableClock, tempDir, testNode } from "./support/nodes.js";

const FIXTURE = join(import.meta.dirname, "fixtures", "release-1");
const { madeAt, answers, cursor, forgotten, purged, unsent, token } = JSON.parse(
  readFileSync(join(FIXTURE, "answers.json"), "utf8"),
);

/** On the day that it was made, and with no network: its link names a port that may be anyone's by now. */
function openCopy() {
  const home = tempDir();
  cpSync(join(FIXTURE, "home"), home, { recursive: true });
  const clock = movableClock(systemClock);
  clock.move(Date.parse(madeAt) - clock.now());
  const connect = () => Promise.reject(new FleetmemError("peer_unreachable", "The hub is gone.", "Stay local."));
  const node = testNode({ home, clock, transport: { connect } });
  const nobody = { agent: undefined, workspace: undefined, session: undefined, subject: undefined };
  return { node, handle: { as: (caller: object) => as(node, { ...nobody, ...caller }) } };
}

test("a home of release 1 opens whole, and gives the answers that release 1 gave", async () => {
  const { node, handle } = openCopy();
  expect(await answersOf(handle)).toMatchObject(answers);
  expect(await as(node).verify()).toMatchObject({ ok: true });
  expect(await as(node).status()).toMatchObject({ needsReseed: false, unread: 0, unavailable: 0 });
  expect(authenticate(node.parts.store, token, node.parts.clock.now())).toMatchObject({
    agent: "ci",
    workspaces: ["ops"],
  });
  expect((await handle.as(LEAD).changes({ after: cursor })).results).toMatchObject([{ id: unsent }]);
  expect(await as(node).rebuild()).toMatchObject({ mended: 0 });
});

test("it takes writes that build on what release 1 wrote", async () => {
  const { node, handle } = openCopy();
  const lead = handle.as(LEAD);
  expect(await lead.remember(KEYED_WRITE)).toMatchObject({ created: false });
  await lead.revise({ id: unsent, text: "This one is about a wombat." });
  expect((await lead.recall({ query: "wombat" })).results).toMatchObject([{ id: unsent }]);
  expect(await lead.restore({ id: forgotten })).toMatchObject({ created: true });
  await expect(lead.restore({ id: purged })).rejects.toMatchObject({ code: "not_found" });

  const { documents, proposals } = answers.records.ops.stateList;
  await lead.stateAccept({ id: proposals[0].id });
  await lead.stateResolve({
    path: "now.md",
    text: "Task 120",
    base: documents.find(({ path }) => path === "now.md").version,
  });
  const read = await lead.stateRead({ paths: ["now.md", "risks.md"], fresh: false });
  expect(read.documents).toMatchObject([
    { text: "Task 120", conflicts: [] },
    { text: expect.stringContaining("queue") },
  ]);
  expect(await lead.decide({ decision: "Upgrade", rationale: "It opens" })).toMatchObject({ label: "DEC-005" });
  expect(await as(node).verify()).toMatchObject({ ok: true });
});
