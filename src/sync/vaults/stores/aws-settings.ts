// The usual AWS_* variables and files. Roles, single sign-on and instance metadata are not looked for.
import { existsSync, readFileSync } from "node:fs";
import { FleetmemError } from "../../../errors.js";
import { expandPath } from "../../../store/home.js";
import type { BucketSettings } from "./file-store.js";
import { parseIni } from "./s3-libraries.js";

type Section = Record<string, string | undefined>;

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

function sectionOf(file: string, name: string): Section {
  const path = expandPath(file);
  const sections = existsSync(path) ? parseIni(new TextDecoder().decode(readFileSync(path))) : {};
  // The parser reads a dot in a section's name as nesting.
  return name.split(".").reduce((outer, part) => outer?.[part], sections) ?? {};
}

function profileOf(env: NodeJS.ProcessEnv, name = "default"): Section {
  return {
    ...sectionOf(env.AWS_CONFIG_FILE || "~/.aws/config", name === "default" ? name : `profile ${name}`),
    ...sectionOf(env.AWS_SHARED_CREDENTIALS_FILE || "~/.aws/credentials", name),
  };
}

/** Kept with the vault, so that it stays where it is whatever a later process has in its environment. */
export function bucketSettingsIn(env: NodeJS.ProcessEnv): BucketSettings {
  const profile = env.AWS_PROFILE || undefined;
  const section = profileOf(env, profile);
  const endpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || section.endpoint_url;
  if (endpoint && !(/^https?:\/\/[^@?#]+$/i.test(endpoint) && URL.canParse(endpoint))) {
    const hint = "Set AWS_ENDPOINT_URL to one such as https://s3.example.com.";
    throw new FleetmemError("invalid_input", "The S3 endpoint is not an http or https URL without a password.", hint);
  }
  return { endpoint, region: env.AWS_REGION || env.AWS_DEFAULT_REGION || section.region, profile };
}

/** Read for each request, so that a long-lived process sees keys that were renewed. */
export function credentialsIn(env: NodeJS.ProcessEnv, { profile }: BucketSettings): Credentials {
  const section = env.AWS_ACCESS_KEY_ID ? undefined : profileOf(env, profile);
  const value = (name: string): string => String((section ? section[name] : env[name.toUpperCase()]) ?? "").trim();
  const [accessKeyId, secretAccessKey] = [value("aws_access_key_id"), value("aws_secret_access_key")];
  const sessionToken = value("aws_session_token");
  // An error of `fetch` would quote a header that it cannot send.
  if (accessKeyId && secretAccessKey && /^[!-~]+$/.test(accessKeyId + sessionToken))
    return { accessKeyId, secretAccessKey, ...(sessionToken && { sessionToken }) };
  throw new FleetmemError(
    "unauthenticated",
    "There are no usable credentials for the vault's bucket.",
    `Put them in ~/.aws/credentials under [${profile ?? "default"}], where every process finds them, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.`,
  );
}
