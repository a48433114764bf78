import { asFleetmemError } from "../../errors.js";
import { HookNotes } from "../../hooks/notes.js";
import { registeredClients, setupLine } from "../../setup/registered.js";
import { locateHome } from "../../store/home.js";
import { type Check, type Diagnosis, diagnosisOf, failed, failedWith, passed } from "../../workflows/doctor/check.js";
import { checkHome, findLostKey } from "../../workflows/doctor/home.js";
import type { Cli } from "../cli.js";

/** A node that will not open is when a doctor is needed most, so its files are then checked without it. */
async function checkNode(cli: Cli): Promise<Check[]> {
  const home = locateHome(cli.home);
  const lostKey = findLostKey(home);
  if (lostKey) return [...checkHome(home), lostKey];
  try {
    return (await cli.call("doctor")).checks;
  } catch (error) {
    const name = asFleetmemError(error).details.reason === "key" ? "key" : "database";
    return [...checkHome(home), failedWith(name, error)];
  }
}

/**
 * Without a node of its own, all that can be checked is the way to the other end. A thin client has no node, and a hub
 * on PostgreSQL has no links, embedder or snapshots, and its disk is the database server's.
 */
function checkConnection(cli: Cli): Promise<Check> {
  const check = cli.isThinClient ? "api" : "database";
  const answered = (name: string): string =>
    cli.isThinClient
      ? `${name} answered, and took the token. Run \`fleetmem doctor\` there to check it.`
      : `PostgreSQL answered, and holds the hub ${name}.`;
  return cli.call("status").then(
    ({ name }) => passed(check, answered(name)),
    (error) => failedWith(check, error),
  );
}

function checkClients(home: string | undefined): Check[] {
  try {
    const checks = registeredClients(home).map(({ client, file, problem, setup }) =>
      problem === null
        ? passed("client", `${client} is registered in ${file}.`)
        : failed("client", `${client}, in ${file}: ${problem}`, `Correct that file, or run \`${setupLine(setup)}\`.`),
    );
    return checks.length > 0 ? checks : [passed("client", "None is registered. `fleetmem setup CLIENT` adds one.")];
  } catch (error) {
    return [failedWith("client", error)];
  }
}

/** A hook cannot report to anyone, so it notes its last failure. */
function checkHooks(home: string | undefined): Check[] {
  return new HookNotes(locateHome(home)).all("failure").map(({ note }) => {
    const what = `The ${note.moment} hook of ${note.client} failed at ${note.at}: ${note.message}`;
    return note.hasWorkedSince ? passed("hook", `${what} It has worked since.`) : failed("hook", what, note.hint);
  });
}

export async function diagnose(cli: Cli): Promise<Diagnosis> {
  const checks = cli.hasOwnDatabase ? await checkNode(cli) : [await checkConnection(cli)];
  return diagnosisOf([...checks, ...checkClients(cli.home), ...checkHooks(cli.home)]);
}
