import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import type { Uses } from "../../call/parts.js";
import { FleetmemError } from "../../errors.js";
import { sha256Hex } from "../../log/bytes.js";
import { decodeFrame, type Parcel } from "../../log/frame.js";
import type { NodeKey } from "../../log/keys.js";
import { type Agent, isSystemLog, type Workspace } from "../../names.js";
import { rosterLogOf } from "../../roster/grant.js";
import type { Roster } from "../../roster/roster.js";
import { recordEvent } from "../../store/events.js";
import { asStorageError } from "../../store/failures.js";
import type { Home } from "../../store/home.js";
import { lostVoter, markUnsettled, type Settings, savedSettings, saveSetting, setting } from "../../store/settings.js";
import type { Store } from "../../store/store.js";
import { writeWhole } from "../../store/whole-file.js";
import { restoreLink, savedLinks } from "../../sync/peers/links.js";
import { objectionTo } from "../../sync/protocol/admission.js";
import { refillFrom } from "../../sync/protocol/refill.js";
import { allPolicies, savePolicy } from "../guard/policies.js";
import type { Policy } from "../guard/verdict.js";

// A node's profile is what no peer can give back: which fleet it is in, whom it dials, and how it is set up. It is kept
// beside the database, in node.json, and goes into an exported key. docs/formats.md specifies it.

export type ProfileParts = Uses<"clock" | "frames" | "home" | "key" | "membership" | "store">;

/** These describe one database, and would be false of the next. */
const NOT_KEPT: readonly (keyof Settings)[] = [
  "lease",
  "backgroundLease",
  "extractorLease",
  "extractorFailure",
  "unsettledSince",
  "refillingSince",
  "refill",
  "voter",
  "clock",
  "collectedAt",
  "snapshotAt",
  "backups",
  "api",
  "listener",
  "purgesScrubbed",
  "purgesRewritten",
  "profileDigest",
  "rebuilding",
  "reindexUpTo",
  "talliesMended",
  "unreadTried",
];

function profileSchema() {
  const text = z.string();
  return z.object({
    format: z.literal(1),
    node: text,
    settings: z.record(text, z.unknown()),
    links: z.array(z.object({ address: text, fingerprint: text.nullable(), transport: text.nullable() })),
    policies: z.record(text, z.unknown()),
    local: z.array(text),
    /** In base64. With it, revocations hold and the node can write before it has reached a peer. */
    roster: z.array(z.object({ frame: text, bodies: z.array(text.nullable()) })),
  });
}

export type Profile = z.infer<ReturnType<typeof profileSchema>>;

function profileFile(home: Home): string {
  return join(home.dir, "node.json");
}

export function emptyProfile(key: NodeKey): Profile {
  return { format: 1, node: key.fingerprint, settings: {}, links: [], policies: {}, local: [], roster: [] };
}

function setupOf({ store, key }: ProfileParts): Profile {
  const settings = savedSettings(store).filter(([name]) => !NOT_KEPT.includes(name));
  const local = store.sql<{ workspace: string }>("SELECT workspace FROM logs WHERE local = 1 ORDER BY workspace").all();
  return {
    ...emptyProfile(key),
    settings: Object.fromEntries(settings),
    links: savedLinks(store),
    policies: Object.fromEntries(allPolicies(store).map(({ agent, ...policy }) => [agent ?? "", policy])),
    local: local.map(({ workspace }) => workspace).filter((workspace) => !isSystemLog(workspace)),
  };
}

/** The roster as a profile holds it. */
export function encodeRoster(roster: Roster, { fingerprint }: NodeKey): Profile["roster"] {
  return roster.lastingParcels(fingerprint).map(({ frame, bodies }) => ({
    frame: frame.bytes.toString("base64"),
    bodies: bodies.map((body) => body?.toString("base64") ?? null),
  }));
}

/** The entries of a profile's roster that pass the checks on a peer's. Each is added to `roster`. */
export function decodeRoster(profile: Profile, roster: Roster): Parcel[] {
  return profile.roster.flatMap((entry) => {
    const frame = decodeFrame(Buffer.from(entry.frame, "base64"));
    const parcel = frame && { frame, bodies: entry.bodies.map((body) => (body ? Buffer.from(body, "base64") : null)) };
    if (!parcel || objectionTo(parcel, roster.log, roster)) return [];
    roster.add(parcel);
    return parcel;
  });
}

export function profileOf(parts: ProfileParts): Profile {
  return { ...setupOf(parts), roster: encodeRoster(parts.membership.roster(), parts.key) };
}

export function saveProfile(home: Home, profile: Profile): void {
  writeWhole(profileFile(home), `${JSON.stringify(profile, null, 2)}\n`);
}

/** Undefined if the text is not a profile that this release can read. */
export function parseProfile(text: string): Profile | undefined {
  try {
    return profileSchema().safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}

/** Writes node.json again if the database has moved on. It costs a few small queries when it has not. */
export function keepProfile(parts: ProfileParts): void {
  const { store, frames, membership, home } = parts;
  if (store.db.memory) return;
  const digest = (): string =>
    sha256Hex(JSON.stringify([setupOf(parts), frames.logOf(rosterLogOf(membership.fleet()))?.chain]));
  if (store.read(() => setting(store, "profileDigest") === digest()) && existsSync(profileFile(home))) return;
  // Under the write lock, so that an older profile never replaces a newer one.
  store.write(() => {
    saveProfile(home, profileOf(parts));
    saveSetting(store, "profileDigest", digest());
  });
}

function applyProfile({ store, frames, membership }: ProfileParts, profile: Profile): void {
  for (const [name, value] of Object.entries(profile.settings))
    saveSetting(store, name as keyof Settings, value as never);
  for (const link of profile.links) restoreLink(store, link);
  for (const [agent, policy] of Object.entries(profile.policies)) savePolicy(store, agent as Agent, policy as Policy);
  for (const workspace of profile.local) frames.setLocal(workspace as Workspace, true);
  const roster = membership.roster().copy();
  for (const parcel of decodeRoster(profile, roster)) frames.append(roster.log, [parcel], null);
}

/** Gives a new database the place of a lost one. Inside a write transaction. */
export function replaceLostDatabase(parts: ProfileParts, profile: Profile): void {
  applyProfile(parts, profile);
  markLost(parts.store, parts.clock.now());
  saveSetting(parts.store, "refill", refillFrom(parts.membership.roster()));
}

export function readProfile(home: Home): Profile | undefined {
  const file = profileFile(home);
  if (!existsSync(file)) return undefined;
  const profile = parseProfile(readFileSync(file, "utf8"));
  if (profile) return profile;
  throw new FleetmemError(
    "storage_failed",
    `The database is lost, and ${file} cannot be read either.`,
    "Move the home aside, then run `fleetmem serve --recover KEYFILE`, or `fleetmem join` with a new invite.",
    { reason: "profile" },
  );
}

/**
 * A new database in a home that has a profile stands in for one that was lost. It takes the node's place in the fleet,
 * and says on every read that it is incomplete until it has caught up.
 */
export function resumeFromProfile(parts: ProfileParts): void {
  const { store, home, key } = parts;
  const isNew = (): boolean => setting(store, "profileDigest") === null;
  const resume = (): void => {
    if (!isNew()) return;
    saveSetting(store, "profileDigest", "");
    const profile = readProfile(home);
    if (profile?.node !== key.fingerprint) return;
    replaceLostDatabase(parts, profile);
  };
  try {
    if (isNew()) store.write(resume);
  } catch (error) {
    store.close();
    throw asStorageError(error, store.file);
  }
}

export function markLost(store: Store, nowMs: number): void {
  saveSetting(store, "voter", lostVoter(nowMs));
  if (setting(store, "refillingSince") !== null) return;
  saveSetting(store, "refillingSince", nowMs);
  markUnsettled(store, nowMs);
  recordEvent(store, { type: "database_replaced", at: nowMs, detail: {} });
}
