import { expect, onTestFinished } from "vitest";
import type { Json } from "../../../scripts/fleet/processes.js";
import { type TestHome, testHome } from "../../support/processes.js";
import { type Build, CURRENT, importFrom } from "./builds.js";
import { fillFleet } from "./stored.js";

/** A new home, on which this build's command runs. */
export function homeOf(build: Build, env: TestHome["env"] = {}): TestHome {
  return testHome(env, undefined, build.cli);
}

/** The same home, once its machine has been upgraded. */
export function upgraded(home: TestHome): TestHome {
  return testHome(home.env, home.dir, CURRENT.cli);
}

/** A node of this build's library, closed when the test ends. It syncs only when a call does. */
export async function openWith(build: Build, options: object): Promise<Json> {
  const node = await (await importFrom(build)).open({ worker: false, ...options });
  onTestFinished(() => node.close());
  return node;
}

/** Nothing in its status says that history was lost, replaced or left unread. */
export function expectWhole(status: Json): void {
  expect(status).toMatchObject({ needsReseed: false, unread: 0, unavailable: 0 });
  expect(status.events.filter(({ type }: Json) => /history_changed|database_replaced/.test(type))).toEqual([]);
}

/** The fleet of `fillFleet`, with its hub serving again and its edge caught up. */
export async function runningFleet(build: Build) {
  const [hub, edge] = [homeOf(build), homeOf(build)];
  const filled = await fillFleet(await importFrom(build), hub, edge.dir);
  const served = await hub.serve("--listen", filled.address);
  const node = await openWith(build, { home: edge.dir });
  await node.sync().finally(node.close);
  return { ...filled, hub, edge, served };
}

/** Its edge, serving the API, and a token for each agent that a script acts as. */
export async function runningApi(build: Build) {
  const { edge } = await runningFleet(build);
  const node = await openWith(build, { home: edge.dir });
  const tokens: Record<string, string> = {};
  for (const agent of ["lead", "tester", "planner"]) tokens[agent] = (await node.tokenCreate({ agent })).token;
  await node.close();
  return { edge, tokens, url: (await edge.serve()).api };
}
