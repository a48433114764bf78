const DONE: Record<string, string> = { put: "wrote", append: "appended to", forget: "forgot", purge: "purged" };
const PHRASES: Record<string, string> = {
  "forget proposal": "closed proposal",
  "forget document": "deleted document",
  "put grant": "granted a join to",
  "put revocation": "revoked node",
  "put voters": "changed the voters",
};

/** What a change did, in words that lead up to the record's name. */
export function phraseOf({ action, kind }: { action: string; kind: string }): string {
  return PHRASES[`${action} ${kind}`] ?? `${DONE[action] ?? action} ${kind}`;
}
