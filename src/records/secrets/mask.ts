import { secretsIn } from "./secrets.js";
import { isStandIn, looksRandom } from "./values.js";

export const MASK = "[masked]";

const KEY_BLOCK =
  /-----BEGIN (?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)?-----[\s\S]*?(?:-----END [A-Z0-9 ]{1,60}-----|$)|PuTTY-User-Key-File-\d:[\s\S]*?(?:Private-MAC: \w+|$)/g;
const AFTER_LABEL =
  /((?:pass(?:word|wd|phrase)|_pass|_pwd|secret(?:_key)?)["'*`]{0,3}(?: {0,24}[:=]\** {0,24}| is (?=\S{0,64}\d)))("[^"\n]{1,200}"|'[^'\n]{1,200}'|\S+)/gi;
/** Commit hashes and UUIDs have no capitals, and stay. */
const MIXED_RUN = /[\w+-]{20,}=*/g;

/**
 * The text with its credentials masked. Nobody is asked to try again, so a false alarm costs little: this also masks
 * whatever is given as a password, and any long run that looks generated.
 */
export function masked(whole: string): string {
  const text = whole.replace(KEY_BLOCK, MASK);
  let kept = "";
  let place = 0;
  for (const { start, end } of [...secretsIn(text)].sort((a, b) => a.start - b.start)) {
    if (start >= place) kept += text.slice(place, start) + MASK;
    place = Math.max(place, end);
  }
  return (kept + text.slice(place))
    .replace(AFTER_LABEL, (all, label: string, value: string) =>
      isStandIn(value.replace(/^["']/, "")) ? all : label + MASK,
    )
    .replace(MIXED_RUN, (run) => (/[A-Z]/.test(run) && /[a-z]/.test(run) && isGenerated(run) ? MASK : run));
}

/** Long identifiers such as `getUserByIdOrNull` change case often too, but have few digits, or many separators. */
function isGenerated(run: string): boolean {
  const longest = Math.max(...run.split(/[-_+]/).map(({ length }) => length));
  return (
    (longest >= 20 || (longest >= 12 && run.length >= 32)) &&
    looksRandom(run) &&
    (run.match(/\d+|[A-Z]{2}/g)?.length ?? 0) >= 3
  );
}
