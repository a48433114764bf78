// A throwaway PostgreSQL for the tests and the benchmark, or the server that FLEETMEM_TEST_POSTGRES names.
import { execFile, execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import pg from "pg";

const SETUP = fileURLToPath(new URL("../../deploy/postgres/setup.sql", import.meta.url));
/** Debian keeps the server's programs off the PATH. */
const DEBIAN = "/usr/lib/postgresql";

export interface Postgres {
  /** Makes a role and its database with the deployment's setup.sql, and returns their URL. */
  createDatabase(): Promise<string>;
  /** Kills the server and starts it again. One that is not ours only loses its connections to our databases. */
  crash(): Promise<void>;
  stop(): Promise<void>;
}

export function findProgram(name: string, ...more: string[]): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [
    ...versions.map((version) => join(DEBIAN, version, "bin")),
    ...(process.env.PATH ?? "").split(delimiter),
    ...more,
  ];
  const found = folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
  if (!found) throw new Error(`${name} is not installed. .ci/lanes/postgres installs what these tests need.`);
  return found;
}

export async function runProgram(name: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(findProgram(name), args, { maxBuffer: 2 ** 28 })).stdout;
}

export async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** One statement on a connection of its own. */
// biome-ignore lint/suspicious/noExplicitAny: the rows are whatever was selected
export async function sql(url: string, text: string, ...values: unknown[]): Promise<any[]> {
  const client = new pg.Client(url);
  await client.on("error", () => {}).connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

async function createDatabase(adminUrl: string): Promise<string> {
  const url = new URL(adminUrl);
  const name = `fleetmem_test_${randomBytes(6).toString("hex")}`;
  Object.assign(url, { username: name, password: randomBytes(12).toString("hex"), pathname: `/${name}` });
  await runProgram("psql", "-X", "-v", `name=${name}`, "-v", `password=${url.password}`, "-f", SETUP, adminUrl);
  return url.href;
}

function borrowServer(adminUrl: string): Postgres {
  const names: string[] = [];
  return {
    async createDatabase() {
      const url = await createDatabase(adminUrl);
      names.push(new URL(url).username);
      return url;
    },
    async crash() {
      await sql(adminUrl, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = ANY($1)", names);
    },
    async stop() {
      for (const name of names) {
        await sql(adminUrl, `DROP DATABASE ${name} WITH (FORCE)`);
        await sql(adminUrl, `DROP ROLE ${name}`);
      }
    },
  };
}

/** PostgreSQL refuses to run as root. */
function serverUser(): { uid: number; gid: number } | undefined {
  const id = (flag: string): number => Number(execFileSync("id", [flag, "nobody"]));
  return process.getuid?.() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
}

export async function startPostgres(): Promise<Postgres> {
  if (process.env.FLEETMEM_TEST_POSTGRES) return borrowServer(process.env.FLEETMEM_TEST_POSTGRES);
  const user = serverUser();
  const dir = mkdtempSync(join(tmpdir(), "fleetmem-postgres-"));
  const password = randomBytes(12).toString("hex");
  writeFileSync(join(dir, "password"), password);
  if (user) for (const path of [dir, join(dir, "password")]) chownSync(path, user.uid, user.gid);
  const options = { ...user, cwd: dir, env: { ...process.env, LC_ALL: "C" } };
  const init = ["-D", "data", "-U", "postgres", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"];
  await promisify(execFile)(findProgram("initdb"), init, options);

  const port = await freePort();
  const start = async (): Promise<(signal: NodeJS.Signals) => Promise<unknown>> => {
    const args = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", ""];
    const child = spawn(findProgram("postgres"), args, { ...options, stdio: ["ignore", "ignore", "pipe"] });
    const exited = once(child, "close");
    let log = "";
    await new Promise((resolve, reject) => {
      child.stderr.on("data", (text) => {
        log = log.slice(-4096) + text;
        if (log.includes("ready to accept connections")) resolve(undefined);
      });
      exited.then(() => reject(new Error(`PostgreSQL did not start:\n${log}`)), reject);
    });
    const orphaned = (): boolean => child.kill("SIGQUIT");
    process.on("exit", orphaned);
    return (signal) => {
      process.off("exit", orphaned);
      child.kill(signal);
      return exited;
    };
  };
  let kill = await start();
  return {
    createDatabase: () => createDatabase(`postgres://postgres:${password}@127.0.0.1:${port}/postgres`),
    // SIGQUIT is the immediate shutdown: no checkpoint, and recovery from the WAL at the next start.
    async crash() {
      await kill("SIGQUIT");
      kill = await start();
    },
    async stop() {
      await kill("SIGQUIT");
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
