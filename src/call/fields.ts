import * as z from "zod";
import { isJsonObject, jsonOrText } from "../json.js";
import { LIMITS } from "../limits.js";
import { listedKinds } from "../records/kinds.js";
import { normalized } from "../unicode.js";
import { unwrapped, withoutBlanks } from "./input.js";
import { parseDuration, parseTime, parseTimeOrAgo } from "./times.js";

// Fields that several operations share. Each takes the ordinary ways in which models, shells and query strings
// spell a value, and shows as one plain type in a JSON schema.

/** Marks an issue as `too_large` rather than `invalid_input`. */
export const TOO_LARGE = { tooLarge: true };

/** A field that accepts more than its schema shows: `loosen` turns the other spellings into `Typed`. */
export function loose<Typed, Schema extends z.ZodType>(
  loosen: (value: unknown) => unknown,
  schema: Schema,
): z.ZodType<z.output<Schema>, Typed> {
  return z.preprocess(loosen, schema) as unknown as z.ZodType<z.output<Schema>, Typed>;
}

export function text(maxBytes: number): z.ZodString {
  return z
    .string()
    .overwrite((value) => value.toWellFormed())
    .refine((value) => Buffer.byteLength(value) <= maxBytes, { error: `is over ${maxBytes} bytes`, params: TOO_LARGE });
}

/** Text that must say something. */
export function prose(maxBytes: number): z.ZodString {
  return text(maxBytes).refine((value) => /\S/.test(value), { error: "is empty" });
}

export const flag = loose<boolean, z.ZodBoolean>(
  (value) => (typeof value === "string" ? jsonOrText(value.toLowerCase()) : value),
  z.boolean(),
);

/** A whole number from 0 up, also as a string. */
export const count = loose<number, z.ZodInt>(jsonOrText, z.int().min(0));

/** How many results. Models send 0 for "no preference" and a million for "all". */
export function limit(
  usual: number,
  most: number,
): z.ZodPipe<z.ZodOptional<typeof count>, z.ZodTransform<number, number | undefined>> {
  return count.optional().transform((value) => Math.min(value || usual, most));
}

/** A list, also as "a, b" or as JSON in a string. */
export function names(most: number, maxChars: number): z.ZodType<string[], readonly string[] | string> {
  const split = (value: unknown): unknown => {
    const list = typeof value === "string" && value.trim().startsWith("[") ? jsonOrText(value) : value;
    const items = typeof list === "string" ? list.split(",") : list;
    if (!Array.isArray(items)) return items;
    const trimmed = items.map((item) =>
      typeof item === "string"
        ? normalized(item.trim().toWellFormed(), "NFC")
        : typeof item === "number"
          ? String(item)
          : item,
    );
    return [...new Set(trimmed.filter((item) => item !== "" && item !== null))];
  };
  return loose(split, z.array(z.string().max(maxChars)).max(most));
}

export const tags = names(LIMITS.tags, LIMITS.tagChars);

function parsedBy<Value>(parse: (typed: string) => Value | undefined, expected: string): z.ZodType<Value, string> {
  return z.string().transform((typed, context) => {
    const value = parse(typed);
    if (value !== undefined) return value;
    context.addIssue({ code: "custom", message: `must be ${expected}, not "${typed.slice(0, 40)}"` });
    return z.NEVER;
  });
}

function isoOfDate(value: unknown): unknown {
  return value instanceof Date ? (value.toJSON() ?? "an invalid Date") : value;
}

/** Becomes milliseconds. */
export const duration = parsedBy(parseDuration, "a duration such as 90s, 5m or 30d");

/** The same, or null for "never". */
export const durationOrNever = parsedBy(
  (typed) => (/^\s*never\s*$/i.test(typed) ? null : parseDuration(typed)),
  "a duration such as 90s, 5m or 30d, or never",
);

/** Becomes milliseconds since the epoch. */
export const time = loose<string | Date, z.ZodType<number, string>>(
  isoOfDate,
  parsedBy(parseTime, "a time such as 2026-03-14 or 2026-03-14T09:30:00+01:00"),
);

/** A time, or a duration ago. It stays text until the operation reads it against the clock with `parseTimeOrAgo`. */
const timeOrAgo = loose<string | Date, z.ZodString>(
  isoOfDate,
  z.string().refine((typed) => parseTimeOrAgo(typed, 0, "start") !== undefined, {
    error: "must be a time such as 2026-03-14, or a duration ago such as 7d",
  }),
);

export const id = z.string().trim().min(1).max(LIMITS.nameChars).describe("A record's id, or a unique start of it");

export const replaces = names(LIMITS.replaces, LIMITS.nameChars).describe(
  "The ids of memories that this one makes outdated. They leave recall, and keep their text",
);

/** What every write takes. */
export const writeFields = {
  session: z.string().optional().describe("The run or conversation that this write belongs to"),
  key: z.string().max(LIMITS.keyChars).optional().describe("An idempotency key: a repeat returns the first result"),
};

export const allowSecret = flag.optional().describe("Store it even if it looks like a credential");

/** What every read takes. */
export const readFields = {
  fresh: flag.optional().describe("First catch up with the fleet, so that every confirmed write is seen"),
  purpose: z.string().max(LIMITS.keyChars).optional().describe("What a fresh read is for"),
};

export const also = names(LIMITS.alsoWorkspaces, LIMITS.nameChars).optional().describe("Further workspaces to read");

/** Lazy, since the kinds may be registered after this module loads. */
export const listedKind = z.lazy(() => z.enum(listedKinds().map(({ name }) => name)));

export const filterFields = {
  about: z.string().optional().describe("Only this subject"),
  by: z.string().optional().describe("Only what this agent wrote"),
  tag: tags.optional().describe("Only with all of these tags"),
  kind: z.lazy(() => z.enum([...listedKinds().map(({ name }) => name), "episode"])).optional(),
  inSession: z.string().optional().describe("Only what was written in this session"),
  since: timeOrAgo.optional().describe("From this time, or this long ago (7d)"),
  until: timeOrAgo.optional().describe("Up to this time, or this long ago"),
  pinned: flag.optional().describe("Only pinned memories"),
};

export type FilterInput = z.output<z.ZodObject<typeof filterFields>>;

export const agents = names(LIMITS.namesInGrant, LIMITS.nameChars);

/** What a write of free text takes. */
export const textWrite = { allowSecret, ...writeFields };

/** A list, also as its one item or as JSON in a string. Unlike names, its items may hold commas. */
export function listOf<Item extends z.ZodType>(
  item: Item,
  most: number,
): z.ZodType<z.output<Item>[], readonly z.input<Item>[] | z.input<Item>> {
  const listed = (value: unknown): unknown[] =>
    [unwrapped(value)].flat().filter((entry) => entry !== null && entry !== "");
  return z.preprocess(listed, z.array(item).max(most)) as never;
}

/** An object inside a list. As at the top of an input, null or "" leaves an optional field out. */
export function entry<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
): z.ZodType<z.output<z.ZodObject<Shape>>, z.input<z.ZodObject<Shape>>> {
  const filled = (value: unknown): unknown => (isJsonObject(value) ? withoutBlanks(shape, value, true) : value);
  return z.preprocess(filled, z.strictObject(shape)) as never;
}
