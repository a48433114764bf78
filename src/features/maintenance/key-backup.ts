import { existsSync, readFileSync, statSync } from "node:fs";
import { FleetmemError, messageOf } from "../../errors.js";
import { LIMITS } from "../../limits.js";
import { createKeyFile, readKeyFile } from "../../log/key-file.js";
import type { NodeKey } from "../../log/keys.js";
import { shortId } from "../../names.js";
import { createHome, type Home } from "../../store/home.js";
import { emptyProfile, type Profile, parseProfile, saveProfile } from "./profile.js";

// An exported key is PEM: the private key, then the node's profile. Any tool that reads PEM keys passes over the second.

const LABEL = "FLEETMEM PROFILE";
const HINT = "Give the file that `fleetmem key export` wrote.";

export function encodeKeyBackup(key: NodeKey, profile: Profile): string {
  const base64 = Buffer.from(JSON.stringify(profile)).toString("base64");
  return `${key.toPem()}-----BEGIN ${LABEL}-----\n${base64.replace(/.{1,64}/g, "$&\n")}-----END ${LABEL}-----\n`;
}

function readKeyBackup(file: string): { key: NodeKey; profile: Profile } {
  if (!existsSync(file)) throw new FleetmemError("not_found", `There is no file ${file}.`, HINT);
  try {
    if (statSync(file).size > LIMITS.keyBackupBytes) throw new Error(`${file} is too large to be an exported key.`);
    const key = readKeyFile(file);
    const [, block] = readFileSync(file, "utf8").split(`-----BEGIN ${LABEL}-----`);
    // A bare copy of node.key serves for a founder, whose fleet is named after it.
    const profile =
      block === undefined
        ? emptyProfile(key)
        : parseProfile(Buffer.from(block.split("-")[0] ?? "", "base64").toString());
    if (profile?.node !== key.fingerprint)
      throw new Error(`The second part of ${file} is damaged, or from a newer fleetmem.`);
    return { key, profile };
  } catch (error) {
    throw new FleetmemError("invalid_input", messageOf(error), HINT);
  }
}

/** Gives a new home the identity of a lost node. False if it has it already, so the flag can stay in a service file. */
export function recoverIdentity(home: Home, file: string): boolean {
  const { key, profile } = readKeyBackup(file);
  const present = existsSync(home.keyFile) ? readKeyFile(home.keyFile).fingerprint : undefined;
  if (present === key.fingerprint) return false;
  if (present) {
    throw new FleetmemError(
      "invalid_input",
      `${home.dir} belongs to the node ${shortId(present)}, and the key is that of ${shortId(key.fingerprint)}.`,
      "Recover into a new folder with --home. Nothing was changed.",
    );
  }
  createHome(home);
  // The key comes last: with it in place, a second run changes nothing.
  saveProfile(home, profile);
  createKeyFile(home.keyFile, key);
  return true;
}
