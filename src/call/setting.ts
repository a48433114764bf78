import * as z from "zod";
import { LIMITS } from "../limits.js";
import { expandPath } from "../store/home.js";
import type { Settings } from "../store/settings.js";
import { parseInput } from "./input.js";

/** A setting that users can change with `config set`. */
export interface Option<Value, Parts = unknown> {
  summary: string;
  /** From what users type to what is stored. */
  schema: z.ZodType<Value>;
  /** And back, where they differ. */
  show?(value: Value): unknown;
  /** Where saving means more than storing it. It returns warnings. */
  save?(parts: Parts, value: Value): string[];
}

export type Options<Parts = unknown> = { [Key in keyof Settings]?: Option<Settings[Key], Parts> };

/** What would be stored for what a user typed. */
export function parseSetting<Key extends keyof Settings>(
  key: Key,
  { schema }: Pick<Option<unknown>, "schema">,
  typed: unknown,
): Settings[Key] {
  return parseInput(z.object({ [key]: schema }), { [key]: typed })[key] as Settings[Key];
}

/** The word "none" goes back to the default. */
export function clearable(schema: z.ZodType<string, string>): z.ZodType<string | null> {
  return z
    .string()
    .trim()
    .min(1)
    .max(LIMITS.queryChars)
    .transform((typed) => (typed === "none" ? null : typed))
    .pipe(schema.nullable());
}

export const absolutePath = z.string().transform(expandPath);

/** The address of a model's server. It is shown and stored, so its key belongs in the file that `keySetting` names. */
export function serverAddress(keySetting: keyof Settings): z.ZodType<string, string> {
  return z
    .url({ protocol: /^https?$/, error: "must be an http or https address", abort: true })
    .refine((url) => !new URL(url).username && !new URL(url).password, {
      error: `must hold no key: set ${keySetting}`,
    });
}
