import { asFleetmemError } from "../../errors.js";

export const CHECK_NAMES = [
  "permissions",
  "disk",
  "database",
  "clock",
  "link",
  "identity",
  "quorum",
  "workspace",
  "embedder",
  "snapshot",
  "backup",
  "key",
  "client",
  "api",
] as const;
export type CheckName = (typeof CHECK_NAMES)[number];

export interface Check {
  name: CheckName;
  ok: boolean;
  message: string;
  /** What to do. Null exactly when the check passed. */
  fix: string | null;
}

export interface Diagnosis {
  ok: boolean;
  checks: Check[];
}

export function passed(name: CheckName, message: string): Check {
  return { name, ok: true, message, fix: null };
}

export function failed(name: CheckName, message: string, fix: string): Check {
  return { name, ok: false, message, fix };
}

export function failedWith(name: CheckName, thrown: unknown): Check {
  const { message, hint } = asFleetmemError(thrown);
  return failed(name, message, hint);
}

export function diagnosisOf(checks: Check[]): Diagnosis {
  return { ok: checks.every(({ ok }) => ok), checks };
}
