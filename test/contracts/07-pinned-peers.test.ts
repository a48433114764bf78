import { cpSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { tempDir, testHome } from "../support/processes.js";

const texts = async (home) => (await home.json("list", "--local")).results.map((memory) => memory.text).sort();

test.each(["https", "http"])("contract 7: the address points at another hub (%s)", async (scheme) => {
  const [hub, edge, impostor] = [testHome(), testHome(), testHome()];
  const served = await hub.serve("--listen", `${scheme}://127.0.0.1:0`);
  await edge.join(hub, "edge");
  await served.stop();
  await impostor.json("remember", "planted by the impostor");
  await impostor.serve("--listen", served.listen);

  await edge.json("remember", "for the real hub only");

  expect(await edge.error("sync")).toMatchObject({ code: "peer_identity_mismatch", exit: 4 });
  expect((await edge.json("status")).links).toMatchObject([{ pending: 1, error: { code: "peer_identity_mismatch" } }]);
  expect([await texts(edge), await texts(impostor)]).toEqual([["for the real hub only"], ["planted by the impostor"]]);
});

test("contract 7: the hub is replaced by an old copy of itself, and the edges notice and refill it", async () => {
  const [hub, a, b] = [testHome(), testHome(), testHome()];
  let served = await hub.serve("--listen", "127.0.0.1:0");
  const restart = async (meanwhile) => {
    await served.stop();
    await meanwhile();
    served = await hub.serve("--listen", served.listen);
  };
  await a.join(hub, "a");
  await a.json("remember", "in the backup");
  const mistake = await a.json("remember", "forgotten after the backup");
  const backup = tempDir();
  await restart(() => cpSync(hub.dir, backup, { recursive: true }));

  await b.join(hub, "b");
  await hub.json("remember", "written on the hub after the backup");
  await b.json("remember", "written on b after the backup");
  await a.json("forget", mistake.id);
  for (const edge of [a, b]) await edge.json("sync");

  await restart(async () => {
    rmSync(hub.dir, { recursive: true });
    cpSync(backup, hub.dir, { recursive: true });
    // The old copy grows as long as the lost log was, so only the chain can tell them apart.
    for (const n of [1, 2, 3]) await hub.json("remember", `written on the old copy ${n}`);
  });
  // The old copy's roster has never heard of b.
  for (const edge of [b, a, b]) await edge.json("sync");

  const { workspaces } = await hub.json("status");
  for (const home of [hub, a, b]) {
    expect(await texts(home)).toEqual([
      "in the backup",
      "written on b after the backup",
      "written on the hub after the backup",
      ...[1, 2, 3].map((n) => `written on the old copy ${n}`),
    ]);
    const status = await home.json("status");
    expect(status.workspaces).toEqual(workspaces);
    expect(status.events.map((event) => event.type)).toContain("history_changed");
  }
});
