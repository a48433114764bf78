import { FleetmemError } from "../errors.js";

/**
 * Shapes that issuers give their credentials. Only shapes that ordinary notes do not have: a hash, a UUID or the
 * word "password" is no secret, and a false alarm would teach agents to stop writing.
 */
const SHAPES: readonly (readonly [name: string, pattern: string])[] = [
  [
    "a private key",
    "-----BEGIN (?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)?-----|PuTTY-User-Key-File-\\d:|AGE-SECRET-KEY-1[A-Z0-9]{50}",
  ],
  [
    "an AWS access key",
    "\\b(?:AKIA|ASIA)[A-Z0-9]{16}\\b|(?:aws_secret_access_key|AWS_SECRET_ACCESS_KEY)[\"' :=]{1,6}[A-Za-z0-9/+]{40}",
  ],
  ["a GitHub token", "\\bgh[pousr]_[A-Za-z0-9]{30}|\\bgithub_pat_\\w{30}"],
  ["a GitLab token", "\\bgl(?:pat|dt|rt|ptt)-[\\w-]{20}"],
  [
    "an API key",
    "\\bsk-(?:ant|proj|svcacct|admin|or)-[\\w-]{20}|\\bsk-[A-Za-z0-9]{32}|\\b(?:gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{36}",
  ],
  ["a Stripe key", "\\b[sr]k_(?:live|test)_[A-Za-z0-9]{20}|\\bwhsec_[A-Za-z0-9]{24}"],
  ["a Slack token", "\\b(?:xox[abeprs]|xapp)-\\d[\\w-]{16}|hooks\\.slack\\.com/services/T\\w{6,16}/B\\w{6,16}/\\w{20}"],
  ["a Google credential", "\\bAIza[\\w-]{35}|\\bGOCSPX-[\\w-]{24}|\\bya29\\.[\\w-]{40}"],
  [
    "a package registry token",
    "\\bnpm_[A-Za-z0-9]{36}|\\bpypi-AgE[\\w-]{40}|\\bdckr_pat_[\\w-]{24}|\\bhf_[A-Za-z0-9]{32}",
  ],
  [
    "a cloud provider's token",
    "\\bdo[opr]_v1_[a-f0-9]{64}|\\bhvs\\.[\\w-]{24}|AccountKey=[A-Za-z0-9+/]{60}|\\btskey-[a-z]{3,8}-[\\w-]{20}",
  ],
  ["a SendGrid key", "\\bSG\\.[\\w-]{22}\\.[\\w-]{40}"],
  ["a signed web token", "(?<![\\w-])eyJ[\\w-]{8,2000}\\.eyJ[\\w-]{8,8000}\\.[\\w-]{20}"],
  ["a fleetmem token", "\\bfm[it]1_[\\w-]{32}"],
  // A variable, a run of stars or a word such as "password" in its place is documentation.
  [
    "a URL with a password",
    "://[^\\s:/@]{0,64}:(?![$<{*%]|(?:password|passwd|pass|pwd|secret|changeme|postgres|PASSWORD|x+)@)[^\\s/@]{6,256}@\\w",
  ],
];

const ANY_SHAPE = new RegExp(SHAPES.map(([, pattern]) => `(${pattern})`).join("|"));

/** What kind of credential the text seems to hold, if any. */
export function findSecret(text: string): string | undefined {
  const match = ANY_SHAPE.exec(text);
  return match ? SHAPES.find((_, index) => match[index + 1] !== undefined)?.[0] : undefined;
}

function secretIn(value: unknown): string | undefined {
  if (typeof value === "string") return findSecret(value);
  if (typeof value !== "object" || value === null) return undefined;
  for (const inner of Array.isArray(value) ? value : Object.entries(value)) {
    const found = secretIn(inner);
    if (found) return found;
  }
  return undefined;
}

/** Looks through every string in a value, field names too. The error never repeats the credential. */
export function refuseSecrets(value: unknown): void {
  const found = secretIn(value);
  if (!found) return;
  throw new FleetmemError("secret_detected", `This looks like it holds ${found}, and would be copied to every node.`, {
    text: "Store where the credential is kept, not its value. If it is no secret, pass --allow-secret.",
    tool: "Write it again without the credential: say where it is kept, not its value.",
  });
}
