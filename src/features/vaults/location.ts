import { sep } from "node:path";
import { FleetmemError } from "../../errors.js";
import { expandPath, type Home } from "../../store/home.js";
import { refuseDash } from "../../store/whole-file.js";
import { holdsToken } from "../../sync/vaults/key.js";
import type { Vault } from "../../sync/vaults/state.js";
import { isBucket, type Place } from "../../sync/vaults/stores/file-store.js";

const FORMS = "Give a folder, or s3://BUCKET/PREFIX. For a server other than Amazon's, also set AWS_ENDPOINT_URL.";

/** One spelling for each place. What is refused is not quoted, since it may hold a token or a password. */
export function parseLocation(given: string): string {
  const typed = given.trim();
  refuseDash(typed, "A vault's location");
  if (holdsToken(typed))
    throw new FleetmemError("invalid_input", "A token stands where the location should.", "The location comes first.");
  const [, scheme, rest = ""] = /^([a-z][a-z0-9+]+):\/\/(.*)$/is.exec(typed) ?? [];
  if (typed !== "" && scheme === undefined) return expandPath(typed);
  const [bucket = "", ...folders] = rest.split("/").filter(Boolean);
  const isPlain = folders.every((folder) => !/^\.\.?$|\p{Cc}/u.test(folder));
  if (scheme?.toLowerCase() === "s3" && /^[\w.-]{3,255}$/.test(bucket) && isPlain)
    return `s3://${[bucket, ...folders].join("/")}`;
  throw new FleetmemError("invalid_input", "That is not a location for a vault.", FORMS);
}

/** The location, and for a bucket how this process would reach it. */
export async function placeAt(home: Home, typed: string): Promise<Place> {
  const location = parseLocation(typed);
  if (isBucket(location)) {
    const { bucketSettingsIn } = await import("../../sync/vaults/stores/aws-settings.js");
    return { location, bucket: bucketSettingsIn(process.env) };
  }
  if (!`${home.dir}${sep}`.startsWith(location.endsWith(sep) ? location : location + sep)) return { location };
  const message = `${location} holds this node's home, with its keys and its unencrypted database.`;
  throw new FleetmemError("invalid_input", message, "Give the vault a folder of its own.");
}

export function requireVault(vaults: readonly Vault[], typed: string): Vault {
  const location = parseLocation(typed);
  const vault = vaults.find((one) => one.location === location);
  if (vault) return vault;
  throw new FleetmemError(
    "not_found",
    `This node is in no vault at ${location}.`,
    "`fleetmem vault list` shows its vaults.",
  );
}
