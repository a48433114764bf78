import { Call, type Caller } from "../call/call.js";
import { parseInput } from "../call/input.js";
import { loadOperation, type OperationName, type OutputOf, type ParsedInputOf } from "../catalog.js";
import { FleetmemError } from "../errors.js";
import { signInLink } from "../features/fleet/operations/dashboard.js";
import { issueInvite, listMembers } from "../features/fleet/operations/members.js";
import { stopWaiting } from "../features/fleet/operations/reseed.js";
import { revokeMember } from "../features/fleet/operations/revoke.js";
import { reportVoters, setVoters } from "../features/fleet/operations/voters.js";
import { configEntry, settingValue } from "../workflows/config/operations.js";
import { exportKey } from "./identity.js";
import type { RelayParts } from "./parts.js";
import { issue } from "./sessions.js";
import { readSettings, saveSettings } from "./settings.js";
import { reportStatus } from "./status.js";
import { collect, finishPurges } from "./upkeep.js";
import { verifyRelay } from "./verify.js";

const CONFIGURABLE = ["retention", "retention.expired"] as const;
type Configurable = (typeof CONFIGURABLE)[number];

async function entryOf({ database }: RelayParts, key: Configurable): Promise<OutputOf<"configGet">> {
  return configEntry(key, (await readSettings(database.query))[key]);
}

function configurable(key: string): Configurable {
  const known = CONFIGURABLE.find((name) => name === key);
  if (known) return known;
  const message = `A hub on PostgreSQL has no setting "${key}". Its only ones are ${CONFIGURABLE.join(" and ")}.`;
  throw new FleetmemError("invalid_input", message, "Set quorums and embeddings on edges.");
}

/** The operations that a relay has. Each takes and returns what it does on any node. */
const OFFERED: {
  [Name in OperationName]?: (parts: RelayParts, input: ParsedInputOf<Name>, caller: Caller) => Promise<OutputOf<Name>>;
} = {
  invite: issueInvite,
  revoke: revokeMember,
  members: listMembers,
  voters: async (parts) => reportVoters(parts, await parts.voting()),
  votersSet: async (parts, input) => setVoters(parts, await parts.voting(), input),
  status: reportStatus,
  workspaceList: async (parts) => ({ results: (await reportStatus(parts)).workspaces }),
  dashboardLink: async (parts, { url }, caller) =>
    signInLink(new Call(parts, caller), url ?? (await readSettings(parts.database.query)).api, (agent) =>
      issue(parts, "sign-in", agent),
    ),
  verify: verifyRelay,
  keyExport: exportKey,
  reseed({ refill }, { giveUp }) {
    if (!giveUp) throw useAnEdge('run "reseed" without --give-up');
    return stopWaiting((change) => refill.change(change));
  },
  async gc(parts, input) {
    if (!input.dryRun) await finishPurges(parts);
    return collect(parts, input);
  },
  configList: async (parts) => ({ results: await Promise.all(CONFIGURABLE.map((key) => entryOf(parts, key))) }),
  configGet: (parts, { key }) => entryOf(parts, configurable(key)),
  async configSet(parts, input) {
    const key = configurable(input.key);
    await saveSettings(parts.database.query, { [key]: settingValue(key, input.value) });
    return entryOf(parts, key);
  },
};

export function useAnEdge(what: string): FleetmemError {
  return new FleetmemError(
    "invalid_input",
    `A hub on PostgreSQL only relays frames, so it cannot ${what}.`,
    "Use an edge: run `fleetmem invite` here and `fleetmem join` in another home, without --store or FLEETMEM_STORE.",
  );
}

export async function runOnRelay<Name extends OperationName>(
  parts: RelayParts,
  name: Name,
  input: unknown,
  caller: Caller,
): Promise<OutputOf<Name>> {
  const run = OFFERED[name] as
    | ((parts: RelayParts, input: unknown, caller: Caller) => Promise<OutputOf<Name>>)
    | undefined;
  if (!run && name.startsWith("snapshot")) {
    const hint = "Back it up with pg_dump and restore it with pg_restore, or take the snapshot on an edge.";
    throw new FleetmemError("invalid_input", "A hub on PostgreSQL takes no snapshots of its own.", hint);
  }
  if (!run) throw useAnEdge(`run "${name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)}"`);
  const operation = await loadOperation(name);
  return run(parts, parseInput(operation.input, input, operation.keepsBlanks), caller);
}
