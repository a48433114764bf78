import { FleetmemError } from "../../errors.js";
import { FIRST_URL_PASSWORD, ISSUED, LABELS, MAY_BE_ISSUED, MAY_HAVE_LABEL, URL_PASSWORD } from "./shapes.js";
import { isStandIn, looksRandom } from "./values.js";

/** A stretch of a text that seems to be a credential. */
export interface Secret {
  name: string;
  start: number;
  end: number;
}

/** `export` leaves out the rules that came after release 1, so that what it stored and exported still imports. */
export type Rules = "all" | "export";

/** A labelled value is judged by its start. */
const JUDGED_CHARS = 64;
const ANY_ISSUED = new RegExp(`(?:${ISSUED.map(({ pattern }) => `(${pattern})`).join("|")})[\\w+/=-]*`, "g");
const ANY_LABEL = new RegExp(
  `(?:${LABELS.map(({ pattern }) => `(${pattern})`).join("|")})(?=([^\\s"'\`]{4,${JUDGED_CHARS}}))`,
  "gi",
);
/** Such as the branch `sk-admin-dashboard-redesign`. */
const PLAIN_WORDS = /^[a-z]{1,16}(?:[-_/](?:[a-z]{1,16}\d{0,2}|\d{1,6})){3,}$/;

const groupOf = <Item>(items: readonly Item[], match: RegExpMatchArray): Item | undefined =>
  items.find((_, index) => match[index + 1] !== undefined);

export function* secretsIn(text: string, rules: Rules = "all"): Generator<Secret> {
  for (const match of MAY_BE_ISSUED.test(text) ? text.matchAll(ANY_ISSUED) : []) {
    const { 0: value, index: start } = match;
    const shape = groupOf(ISSUED, match);
    const isReal = looksRandom(value) ? !/EXAMPLE/.test(value) : !isStandIn(value) && !PLAIN_WORDS.test(value);
    if (shape && isReal && !(shape.isLater && rules === "export"))
      yield { name: shape.name, start, end: start + value.length };
  }
  for (const { 0: value, index: start } of text.includes("://") ? text.matchAll(URL_PASSWORD) : []) {
    if (!isStandIn(value) && (rules === "all" || FIRST_URL_PASSWORD.test(value)))
      yield { name: "a URL with a password", start, end: start + value.length };
  }
  for (const match of rules === "all" && MAY_HAVE_LABEL.test(text) ? text.matchAll(ANY_LABEL) : []) {
    const value = (match.at(-1) ?? "").replace(/<\/.*|[.,;:)\]}*]{1,4}$/, "");
    const start = match.index + match[0].length;
    const label = groupOf(LABELS, match);
    if (isStandIn(value) || !label?.isSecret(value, match[0])) continue;
    const length = value.length < JUDGED_CHARS / 2 ? value.length : `${text.slice(start)} `.search(/[\s"'`]/);
    yield { name: label.name, start, end: start + length };
  }
}

/** What kind of credential the text seems to hold, if any. */
export function findSecret(text: string, rules?: Rules): string | undefined {
  return secretsIn(text, rules).next().value?.name;
}

function secretIn(value: unknown, rules: Rules): string | undefined {
  if (typeof value === "string") return findSecret(value, rules);
  if (typeof value !== "object" || value === null) return undefined;
  for (const [name, inner] of Object.entries(value)) {
    // A field's name is its value's label.
    const isLabelled = !Array.isArray(value) && typeof inner === "string";
    const found = isLabelled
      ? findSecret(`${name}: ${inner}`, rules)
      : secretIn(Array.isArray(value) ? inner : [name, inner], rules);
    if (found) return found;
  }
  return undefined;
}

/** Looks through every string in a value, field names too. The error never repeats the credential. */
export function refuseSecrets(value: unknown, rules: Rules = "all"): void {
  const found = secretIn(value, rules);
  if (!found) return;
  throw new FleetmemError("secret_detected", `This looks like it holds ${found}, and would be copied to every node.`, {
    text: "Store where the credential is kept, not its value. If it is no secret, pass --allow-secret.",
    tool: "Write it again without the credential: say where it is kept, not its value.",
  });
}
