// The index holds what this finds, so it is part of the terms' version: see terms.ts.

const MOVED = "(?:mov|switch|migrat|chang|upgrad|renam)(?:ed|ing)\\b[^.;\\n]{0,60}? (?:away from|from|off)";
const GIVEN_UP =
  "dropped|removed|retired|cancell?ed|ditched|replaced|replaces|deprecated|left|ripped out|instead of|stopped using|no longer(?: (?:use|uses|on|in|with|at))?";
const LEAVING = new RegExp(
  `\\b(?:${MOVED}|${GIVEN_UP})(?= (?:the |our |their |its )?(?:old )?([^\\s,;][^,;\\n]{0,60}))`,
  "gi",
);
const END_OF_NAME =
  /[.!?:](?:\s|$)| (?:to|with|for|in|on|at|and|from|by|as|because|since|after|last|this|today|now|\() ?\b/i;

/** The names of what a text says was given up: "npm" in "we moved from npm to pnpm". */
export function leftBehindIn(text: string): string[] {
  // `matchAll` copies the pattern, which takes longer than searching a short text.
  if (text.search(LEAVING) < 0) return [];
  return [...text.matchAll(LEAVING)].map(([, rest = ""]) => rest.split(END_OF_NAME, 1)[0] ?? "");
}
