import * as z from "zod";
import { asFleetmemError } from "../../errors.js";

const CHECK_NAMES = [
  "permissions",
  "disk",
  "database",
  "clock",
  "link",
  "vault",
  "identity",
  "quorum",
  "workspace",
  "embedder",
  "extractor",
  "snapshot",
  "backup",
  "key",
  "client",
  "api",
  "hook",
] as const;

export function diagnosisSchema() {
  const check = z.object({
    name: z.enum(CHECK_NAMES),
    ok: z.boolean(),
    message: z.string(),
    /** What to do. Null exactly when the check passed. */
    fix: z.string().nullable(),
  });
  return z.object({ ok: z.boolean(), checks: z.array(check) });
}

export type Diagnosis = z.infer<ReturnType<typeof diagnosisSchema>>;
export type Check = Diagnosis["checks"][number];
export type CheckName = Check["name"];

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
