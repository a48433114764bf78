import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { testCertificates } from "../support/certificates.js";
import { tempDir, testHome } from "../support/processes.js";

/** Accepts connections at a hub's address, and never says a word. */
async function hangAt(url: string) {
  const sockets: Socket[] = [];
  const server = createServer((socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(Number(new URL(url).port), "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return sockets;
}

test("serve prints one line, says what to do next, and stops cleanly on a signal", async () => {
  const dir = join(tempDir(), "my home");
  const served = testHome().start(["serve", "--api", "127.0.0.1:0", "--home", dir]);
  await expect.poll(() => served.output.stderr).toContain("fleetmem setup");
  expect(served.output.stderr).toContain(`fleetmem status --home '${dir}'`);
  const api = /http:\S+\d/.exec(served.output.stdout)?.[0];
  expect((await fetch(`${api}/healthz`)).status).toBe(200);
  expect(await served.stop("SIGINT")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^fleetmem is ready.*\n$/),
  });
});

test("a start that fails says why and saves nothing; one that works saves its quorum and its address", async () => {
  const [home, other] = [testHome(), testHome()];
  const taken = await other.serve();
  const quorum = ["--quorum-writes", "2", "--quorum-peers", taken.listen];
  const failures = [
    ["--api", new URL(taken.api).host, ...quorum],
    ["--api", "127.0.0.1:0", "--quorum-writes", "3", "--quorum-peers", taken.listen],
    ["--api", "127.0.0.1:0", "--tls-cert", "missing.pem", "--tls-key", "missing.pem"],
  ];
  expect(await Promise.all(failures.map((flags) => home.error("serve", ...flags)))).toMatchObject([
    { exit: 2, message: expect.stringMatching(/already in use/) },
    { exit: 2, message: expect.stringMatching(/quorum of 3/) },
    { exit: 2, message: expect.stringMatching(/missing\.pem/) },
  ]);
  expect((await home.json("status")).quorum).toBeNull();

  const served = await home.serve(...quorum, "--advertise", "https://localhost:8443");
  expect(await served.stop()).toMatchObject({ code: 0, json: { fingerprint: served.fingerprint } });
  expect((await home.json("status")).quorum).toMatchObject({ writes: 2, size: 2 });
  expect((await home.json("invite")).address).toBe("https://localhost:8443");
});

test("a node's own address among its quorum peers is not counted, and --local says why a write is unconfirmed", async () => {
  const home = testHome();
  const [own, other] = ["a", "b"].map((name) => `unix:${join(tempDir(), name)}`);
  const served = await home.serve("--listen", own, "--quorum-writes", "2", "--quorum-peers", `${own},${other}`);
  await served.stop();
  expect((await home.json("status")).quorum).toMatchObject({ writes: 2, size: 2 });
  expect((await home.json("config", "set", "quorum.peers", `${other},${served.listen}`)).value).toHaveLength(1);
  expect(await home.error("remember", "x", "--local")).toMatchObject({
    exit: 6,
    hint: expect.stringContaining("--local"),
  });
});

test("with a certificate from a CA, peers join over it", async () => {
  const [dir, pems] = [tempDir(), await testCertificates()];
  for (const [name, pem] of Object.entries(pems)) writeFileSync(join(dir, name), pem);
  const [hub, edge] = [testHome(), testHome({ NODE_EXTRA_CA_CERTS: join(dir, "ca") })];
  const served = await hub.serve("--tls-cert", join(dir, "cert"), "--tls-key", join(dir, "key"));
  expect(served.api).toMatch(/^https:/);
  await edge.join(hub, "edge");
  expect((await edge.json("link", "list")).results).toMatchObject([{ transport: "ca-tls", state: "synced" }]);
});

test("an invite's flags become the grant, and a revocation shows in the roster", async () => {
  const [hub, edge] = [testHome(), testHome()];
  await hub.serve();
  expect(await hub.error("invite", "--workspace", "")).toMatchObject({ code: "invalid_input" });
  await edge.join(hub, "ci", "--workspace", "ops,web", "--agent", "tester", "--agents", "linter,packer");
  expect((await hub.run(["members"])).stdout).toMatch(/\nci +\w{12} +writes ops, web as tester, linter, packer\n/);
  expect(await edge.error("remember", "As builder.")).toMatchObject({ code: "forbidden", exit: 4 });
  await hub.json("revoke", "ci");
  expect((await hub.run(["members"])).stdout).toMatch(/\nci +\w{12} +shut out\n/);
});

test("with a hub that hangs, commands still end, and say that they are stale", async () => {
  const [hub, edge] = [testHome(), testHome()];
  const served = await hub.serve();
  await edge.join(hub, "laptop");
  expect(await edge.json("status", "--check")).toMatchObject({ caughtUp: true, problems: [] });
  await served.stop();
  const connections = await hangAt(served.listen);

  await edge.json("remember", "Written off the network.", "--local");
  expect(connections).toHaveLength(0);
  expect(await edge.json("remember", "Written while the hub hangs.")).toMatchObject({ created: true, copies: 1 });
  expect(connections.length).toBeGreaterThan(0);
  expect(await edge.run(["recall", "hangs"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Written while the hub hangs."),
    stderr: expect.stringMatching(/May be stale: last caught up \w+ ago\.\n2 writes here are not yet synced/),
  });
  expect(await edge.run(["status", "--check"])).toMatchObject({
    code: 6,
    stdout: expect.stringMatching(/Not caught up\.[\s\S]*did not answer in time/),
  });
});

test("status --watch shows each change, and with --check waits until the node is caught up", async () => {
  const [hub, edge] = [testHome(), testHome()];
  const served = await hub.serve();
  await edge.join(hub, "laptop");
  await served.stop();
  await edge.json("remember", "Waiting for the hub.");
  const watching = edge.start(["status", "--watch", "--check", "--json"]);
  await expect.poll(() => watching.output.stdout).toContain('"caughtUp":false');
  await hub.serve("--listen", served.listen);
  const { code, stdout } = await watching.exited;
  expect(code).toBe(0);
  expect(JSON.parse(stdout.trim().split("\n").at(-1) ?? "")).toMatchObject({ caughtUp: true, pending: 0 });
});

test("a start without the peer port that the home once had says how to get it back", async () => {
  const home = testHome();
  const plainStart = async () => {
    const served = home.start(["serve", "--api", "127.0.0.1:0"]);
    await expect.poll(() => served.output.stderr, { timeout: 20_000 }).toContain("Ctrl-C");
    return (await served.stop()).stderr;
  };
  expect(await plainStart()).not.toContain("--resume");
  await (await home.serve()).stop();
  expect(await plainStart()).toContain("serve --resume");
});
