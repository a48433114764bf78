// What tells a credential's value from the documentation and the names that stand in its place.

const STAND_IN =
  /^[$<{[%(*]|[xX*•]{6}|0{12}|\.\.\.|…|(?:^|[^a-z])(?:your|my|example|sample|dummy|fake|placeholder|redacted|changeme|insert|replace)(?:[^a-z\d]|$)|EXAMPLE(?:KEY)?$/i;
const ENVIRONMENT_VARIABLE = /^[A-Z]+(?:_[A-Z\d]+)+$/;
/** Words with digits that follow "password:" in ordinary notes. */
const KNOWN_WORD = /^(?:1password|argon2\w{0,2}|pbkdf2|sha\d+|base\d\d|oauth2?|auth0|aes\d+|ed25519|fido2|\d+[a-z]+)$/i;
/** Code that fetches a value, a path, an address, or a name such as `staging-db-2`. */
const REFERENCE =
  /^[A-Za-z_][\w.]*[([]|^[~.]{0,2}\/|^[a-z]+:\/\/|^[A-Za-z_]+(?:\.[A-Za-z_]\w*)+$|^[a-z\d]+(?:[-_/.:][a-z\d]+)+$/;

export function isStandIn(value: string): boolean {
  return STAND_IN.test(value) || ENVIRONMENT_VARIABLE.test(value);
}

/** Names are made of words. In generated text, letter case and digits change every two or three characters. */
export function looksRandom(value: string): boolean {
  const isBusy = (run: string): boolean => run.length / (run.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g)?.length ?? 1) < 4.2;
  const isHex = (run: string): boolean => /^[a-f\d]{24,}$/i.test(run) && /\d/.test(run);
  const runs = value.match(/[A-Za-z\d]{12,}/g) ?? [];
  return runs.some((run) => isBusy(run) || isHex(run)) || (/^(?=.*[A-Z])[\w+/-]{20,}=*$/.test(value) && isBusy(value));
}

/** People choose passwords such as `hunter2` and `Summer!rain`, so less will do than for a key. */
export function looksLikePassword(value: string): boolean {
  if (REFERENCE.test(value) || KNOWN_WORD.test(value)) return looksRandom(value) && !/[([/]/.test(value);
  return looksRandom(value) || (value.length >= 6 && /[A-Za-z]/.test(value) && /[\d!@#$%^&*]/.test(value));
}
