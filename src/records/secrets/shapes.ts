import { isSurelyPassword, looksLikePassword, looksRandom } from "./values.js";

export interface Shape {
  name: string;
  /** Has no group that captures. It may match only the start of the credential. */
  pattern: string;
  /** Release 1 stored these, so an export may hold them. */
  isLater?: true;
}

/**
 * Shapes that issuers give their credentials. Only shapes that ordinary notes do not have: a hash, a UUID or the
 * word "password" is no secret, and a false alarm would teach agents to stop writing.
 */
export const ISSUED: readonly Shape[] = [
  {
    name: "a private key",
    pattern:
      "-----BEGIN (?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)?-----|PuTTY-User-Key-File-\\d:|AGE-SECRET-KEY-1[A-Z0-9]{50}",
  },
  {
    name: "an AWS access key",
    pattern:
      "\\b(?:AKIA|ASIA)[A-Z0-9]{16}\\b|(?:aws_secret_access_key|AWS_SECRET_ACCESS_KEY)[\"' :=]{1,6}[A-Za-z0-9/+]{40}",
  },
  { name: "a GitHub token", pattern: "\\bgh[pousr]_[A-Za-z0-9]{30}|\\bgithub_pat_\\w{30}" },
  { name: "a GitLab token", pattern: "\\bgl(?:pat|dt|rt|ptt)-[\\w-]{20}" },
  {
    name: "an API key",
    pattern:
      "\\bsk-(?:ant|proj|svcacct|admin|or)-[\\w-]{20}|\\bsk-[A-Za-z0-9]{32}|\\b(?:gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{36}",
  },
  { name: "a Stripe key", pattern: "\\b[sr]k_(?:live|test)_[A-Za-z0-9]{20}|\\bwhsec_[A-Za-z0-9]{24}" },
  {
    name: "a Slack token",
    pattern: "\\b(?:xox[abeprs]|xapp)-\\d[\\w-]{16}|hooks\\.slack\\.com/services/T\\w{6,16}/B\\w{6,16}/\\w{20}",
  },
  { name: "a Google credential", pattern: "\\bAIza[\\w-]{35}|\\bGOCSPX-[\\w-]{24}|\\bya29\\.[\\w-]{40}" },
  {
    name: "a package registry token",
    pattern: "\\bnpm_[A-Za-z0-9]{36}|\\bpypi-AgE[\\w-]{40}|\\bdckr_pat_[\\w-]{24}|\\bhf_[A-Za-z0-9]{32}",
  },
  {
    name: "a cloud provider's token",
    pattern:
      "\\bdo[opr]_v1_[a-f0-9]{64}|\\bhvs\\.[\\w-]{24}|AccountKey=[A-Za-z0-9+/]{60}|\\btskey-[a-z]{3,8}-[\\w-]{20}",
  },
  { name: "a SendGrid key", pattern: "\\bSG\\.[\\w-]{22}\\.[\\w-]{40}" },
  { name: "a signed web token", pattern: "(?<![\\w-])eyJ[\\w-]{8,2000}\\.eyJ[\\w-]{8,8000}\\.[\\w-]{20}" },
  { name: "a fleetmem token", pattern: "\\bfm[itv]1_[\\w-]{32}" },
  {
    name: "a chat bot's token",
    pattern:
      "(?<!\\d)\\d{8,10}:AA[\\w-]{30}|discord(?:app)?\\.com/api/webhooks/\\d{10,22}/[\\w-]{40}|\\b[MNO][A-Za-z0-9]{23,26}\\.[\\w-]{6}\\.[\\w-]{27}",
    isLater: true,
  },
  {
    name: "a service's token",
    pattern:
      "\\b(?:shp(?:at|ca|pa|ss)_|lin_api_|ntn_|sbp_|sb_secret_|sntry[su]_|glsa_|figd_|nfp_|pscale_(?:tkn|pw)_|dp\\.(?:pt|st)\\.|ATATT3|PMAK-|NRAK-|xkeysib-|sq0(?:atp|csp)-)[\\w-]{22}|\\b(?:dapi|SK|key-)[a-f0-9]{32}\\b",
    isLater: true,
  },
];

export interface Label {
  name: string;
  /** What stands before the value, in any letter case. Has no group that captures. */
  pattern: string;
  isSecret(value: string, label: string): boolean;
}

const PASSWORD =
  "pass(?:word|wd|phrase|wort|code)|(?<![a-z])pwd|(?:db|sql|pg|smtp|mail|redis|ftp|admin|root|user)_pass|contraseña|mot de passe|пароль|密码|パスワード";
const KEY =
  "token|secret|credentials?|(?:api|app|access|secret|private|account|licen[sc]e|signing|master|encryption|openai)[ _-]?key(?:_base)?";
/** Allows for quotes, bold marks and a tag, and for "the password for staging is". */
const ASSIGNS = `["'*\`]{0,3}(?:(?: for| of| to)(?: [\\w.-]{1,30}){1,3})?(?:[ \\t]{0,24}(?::=|=>|[:=：])\\**|>| is:? )[ \\t]{0,24}["'\`]?`;

const isKey = (value: string): boolean => value.length >= 16 && looksRandom(value) && !/[([]|:\/\//.test(value);
const isCommit = (value: string): boolean => /^[a-f\d]{40}$/.test(value);

/** Credentials that only the words before them give away. Release 1 stored them all. */
export const LABELS: readonly Label[] = [
  {
    name: "a password",
    pattern: [
      `(?:${PASSWORD})${ASSIGNS}|--password ["']?`,
      `\\bcurl [^\\n]{0,200}?(?:-u|--user) ["']?[\\w.@-]{1,64}:`,
      `\\b(?:mysql(?:dump|admin)?|mariadb) [^\\n]{0,200}?(?<= )-p["']?|\\b(?:sshpass|docker login[^\\n]{0,200}?) -p ["']?`,
    ].join("|"),
    isSecret: looksLikePassword,
  },
  { name: "a password", pattern: `password(?::\\r?\\n| )["'\`]?`, isSecret: isSurelyPassword },
  {
    name: "an authorization header",
    pattern: `\\bbearer |authorization["']?[:=] ?["']?(?:basic|token) `,
    isSecret: looksRandom,
  },
  {
    name: "a key or a token",
    pattern: `(?:${KEY})${ASSIGNS}|--(?:token|api-key|secret) ["']?|api key `,
    isSecret: (value, label) => isKey(value) && !(isCommit(value) && label.includes(" is")),
  },
];

/** A word such as "password" in its place is documentation. */
export const URL_PASSWORD =
  /(?<=:\/\/[^\s:/@]{0,64}:)(?!(?:[a-z_-]{0,12}(?:password|passwd|pass|pwd|secret)|postgres|x+)@)[^\s/]{6,256}(?=@\w)/gi;
/** Those that release 1 refused. */
export const FIRST_URL_PASSWORD = /^[^$<{*%@][^@]*$/;

// Compiling the patterns above takes a one-shot command several milliseconds, and most texts cannot match them.
export const MAY_BE_ISSUED = /[\w+/-]{20}|PRIVATE KEY/;
export const MAY_HAVE_LABEL =
  /pass|pwd|token|secret|credential|key|bearer|authorization|curl| -p|contraseña|пароль|密码|パスワード/i;
