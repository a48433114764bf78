import { secretsIn } from "./secrets.js";
import { isStandIn, looksRandom } from "./values.js";

export const MASK = "[masked]";

const KEY_BLOCK =
  /-----BEGIN (?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)?-----[\s\S]*?(?:-----END [A-Z0-9 ]{1,60}-----|$)|PuTTY-User-Key-File-\d:[\s\S]*?(?:Private-MAC: \w+|$)/g;
const AFTER_PASSWORD =
  /((?:pass(?:word|wd|phrase)|secret)["'*`]{0,3} ?[:=]\** ?)("[^"\n]{1,200}"|'[^'\n]{1,200}'|\S+)/gi;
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
    .replace(AFTER_PASSWORD, (all, label: string, value: string) =>
      isStandIn(value.replace(/^["']/, "")) ? all : label + MASK,
    )
    .replace(MIXED_RUN, (run) => (/[A-Z]/.test(run) && /[a-z]/.test(run) && isGenerated(run) ? MASK : run));
}

/** Long identifiers such as `getUserByIdOrNull` change case often too, but have few digits. */
function isGenerated(run: string): boolean {
  return looksRandom(run) && (run.match(/\d+|[A-Z]{2}/g)?.length ?? 0) >= 3;
}
