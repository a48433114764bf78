import { expect } from "vitest";

/** Fields that a program branches on. The same script must get the same values in them. */
const EXACT = /\.(exit|status|code|isError|created|total)$/;

const typeOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);

/** What a program that reads `before` would miss in `after`. More fields, and a value where null was, are no loss. */
export function losses(before: unknown, after: unknown, path = ""): string[] {
  if (before === undefined || (before === null && after !== undefined)) return [];
  if (typeOf(before) !== typeOf(after)) return [`${path} was ${typeOf(before)}, and is ${typeOf(after)}`];
  if (Array.isArray(before)) {
    // Lists may grow and change their order, so each old item is held against the new one that fits it best.
    return before.flatMap((item) => {
      const fits = (after as unknown[]).map((other) => losses(item, other, `${path}[]`));
      return fits.sort((a, b) => a.length - b.length)[0] ?? [`${path} had items, and is empty`];
    });
  }
  if (typeof before === "object") {
    return Object.entries(before).flatMap(([key, value]) => losses(value, after[key], `${path}.${key}`));
  }
  return EXACT.test(path) && before !== after ? [`${path} was ${before}, and is ${after}`] : [];
}

/** What one run of a script was answered, step by step, and which names it used. */
export class Transcript {
  readonly answers: Record<string, unknown> = {};
  readonly used = new Set<string>();

  /** `name` is a command, a method or the like, and `fields` the flags or fields that it was given. */
  add<Answer>(name: string, fields: readonly string[], answer: Answer): Answer {
    this.answers[`${Object.keys(this.answers).length + 1} ${name}`] = answer;
    for (const used of [name, ...fields.map((field) => `${name} ${field}`)]) this.used.add(used);
    return answer;
  }

  expectToUse(inventory: readonly string[]): void {
    expect(inventory).not.toEqual([]);
    expect(
      inventory.filter((name) => !this.used.has(name)),
      "what the script never uses",
    ).toEqual([]);
  }

  expectKeptBy(newer: Transcript): void {
    expect([...new Set(losses(this.answers, newer.answers))]).toEqual([]);
  }
}
