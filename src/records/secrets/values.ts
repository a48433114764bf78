// What tells a credential's value from the documentation and the names that stand in its place.

/** A variable of a shell, a template or a format string, a tag of YAML, or something struck out. */
const BLANK =
  /^(?:[<{[(]|[$#%][{(]|\$(?:[A-Z_][A-Z\d_]*|[A-Za-z_.:]+|\d)$|%\w+%|%[sdv]$|![a-z]+$|@[A-Z]\w+\.)|[xX*•]{6}|\*{3}|0{12}|\.\.\.|…|EXAMPLE(?:KEY)?$/;
const TELLING_WORD =
  /(?:^|[^a-z])(?:your|my|example|sample|dummy|fake|placeholder|redacted|changeme|insert|replace)(?:[^a-z\d]|$)/i;
const ENVIRONMENT_VARIABLE = /^[A-Z]+(?:_[A-Z\d]+)+$/;
/** Words with digits that follow "password:" in ordinary notes: algorithms, tickets and amounts. */
const KNOWN_WORD =
  /^(?:1password|argon2\w{0,2}|pbkdf2|sha\d+|base\d\d|oauth2?|auth0|aes\d+|ed25519|fido2|\d+[a-z]{1,10})$/i;
const TICKET = /^[A-Z]+-\d+$/;
/** Code that fetches a value, a path, an address, or a name such as `staging-db-2`. */
const REFERENCE =
  /^[A-Za-z_][\w.]*[([]|^[~.]{0,2}\/|^[a-z]+:\/\/|^[A-Za-z_]+(?:\??\.[A-Za-z_]\w*)*!?$|^[a-z\d]+(?:[-_/.:][a-z\d]+)+$/;

export function isStandIn(value: string): boolean {
  const isWorded = /^[\w.-]+$/.test(value) && !(/\d/.test(value) && /[A-Z]/.test(value) && /[a-z]/.test(value));
  return BLANK.test(value) || (isWorded && TELLING_WORD.test(value)) || ENVIRONMENT_VARIABLE.test(value);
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
  if (KNOWN_WORD.test(value) || TICKET.test(value)) return false;
  if (REFERENCE.test(value)) return looksRandom(value) && !/[([/.]/.test(value);
  return looksRandom(value) || (value.length >= 6 && /[A-Za-z]/.test(value) && /[\d!@#$%^&*]/.test(value));
}

/** For a value that only follows the word, with no sign that it is given as one. */
export function isSurelyPassword(value: string): boolean {
  return value.length >= 8 && [/[A-Z]/, /[a-z]/, /\d/].every((kind) => kind.test(value)) && looksLikePassword(value);
}
