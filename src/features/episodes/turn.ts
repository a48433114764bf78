import { isAbsolute, relative, resolve, sep } from "node:path";
import { LIMITS } from "../../limits.js";
import { masked } from "../../records/secrets/mask.js";

/** One turn of a conversation. Tool output is no part of it. */
export interface Turn {
  asked: string;
  answered: string;
  branch?: string | undefined;
  files?: readonly string[] | undefined;
}

/** Longer than any credential, so that one which this cuts in half is far from what is kept. */
const MARGIN_CHARS = 16_000;
const GAP = " […] ";
const CODE_BLOCK = /^[ \t]*```[^\n]*\n([\s\S]*?)^[ \t]*```/gm;
const SHORT_CODE_CHARS = 200;

/** The start and the end, which is where people say what they want and what came of it. */
export function shortened(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const endChars = Math.floor(maxChars / 3);
  const start = text.slice(0, maxChars - endChars - GAP.length).replace(/\s\S{0,20}$/, "");
  return (start + GAP + text.slice(-endChars).replace(/^\S{0,20}\s/, "")).toWellFormed();
}

/** One line of bounded length, with no credential. Masking comes first, since half a credential is not recognised. */
export function trimmed(text: string, maxChars: number): string {
  const safe = masked(shortened(text, 3 * MARGIN_CHARS));
  const prose =
    safe.length <= maxChars
      ? safe
      : safe.replace(CODE_BLOCK, (block, code: string) => (code.length > SHORT_CODE_CHARS ? "[code]" : block));
  return shortened(prose.replace(/[\s\p{Cc}]+/gu, " ").trim(), maxChars).toWellFormed();
}

/** What may be stored of a turn. Doing it twice changes nothing. */
export function storable({ asked, answered, branch, files = [] }: Turn): Turn {
  return {
    asked: trimmed(asked, LIMITS.episodeAskedChars),
    answered: trimmed(answered, LIMITS.episodeAnsweredChars),
    branch: branch && trimmed(branch, LIMITS.subjectChars),
    files: [...new Set(files)].slice(0, LIMITS.episodeFiles).map((file) => trimmed(file, LIMITS.subjectChars)),
  };
}

/** Those of the files that are in the folder, by their paths from it. */
export function filesWithin(top: string, files: readonly string[], from = "."): string[] {
  return files
    .map((file) => relative(top, resolve(from, file)))
    .filter((file) => !file.startsWith("..") && !isAbsolute(file))
    .map((file) => file.replaceAll(sep, "/"));
}

// Permanent: docs/formats.md specifies an episode's text.
const LABELS = { asked: "Asked: ", answered: "Answered: ", branch: "Branch: ", files: "Changed: " } as const;

export function episodeText({ asked, answered, branch, files = [] }: Turn): string {
  return Object.entries({ asked, answered, branch, files: files.join(", ") })
    .flatMap(([part, said]) => (said ? LABELS[part as keyof Turn] + said : []))
    .join("\n");
}

/** A text that was revised into another form counts as the answer. */
export function turnOf(text: string): Turn {
  const lines = text.split("\n");
  const part = (name: keyof Turn): string | undefined =>
    lines.find((line) => line.startsWith(LABELS[name]))?.slice(LABELS[name].length);
  const asked = part("asked");
  return {
    asked: asked ?? "",
    answered: part("answered") ?? (asked === undefined ? lines.join(" ") : ""),
    branch: part("branch"),
    files: part("files")?.split(", "),
  };
}
