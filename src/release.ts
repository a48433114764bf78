import manifest from "../package.json" with { type: "json" };

/** What a release can do that release 1 cannot, and what a fleet risks while some node lacks it. Names are permanent. */
export const CAPABILITIES = {
  "scoped-revocation": "honours a revocation by an admin whose grant is too narrow for it",
  "unknown-fields": "drops the fields that it does not know when it revises a record",
  "proposal-purge": "keeps the text of a proposal that arrives after its document was purged",
  refill: "takes a hub that is still recovering for a current one",
  "slow-links": "may never catch up over a slow link",
  visitors: "cannot say when its edges last called, or which release they run",
  replaces: "serves a replaced memory as current",
  episodes: "serves an episode as a plain memory",
  tasks: "cannot read tasks or messages, vote on a claim or pass one on",
  lead: "sends each write to every node of a large mesh, which is slower",
  resume: "has no `serve --resume`, which the dashboard offers when a node is down",
} as const;

export type Capability = keyof typeof CAPABILITIES;

/** What a node says of its software. */
export interface Software {
  release: string;
  capabilities: string[];
}

export const OWN_SOFTWARE: Software = { release: manifest.version, capabilities: Object.keys(CAPABILITIES) };

/** Release 1 says nothing. */
export function softwareOf(stated: { [Field in keyof Software]?: Software[Field] | undefined }): Software {
  return { release: stated.release ?? "0.1.0", capabilities: stated.capabilities ?? [] };
}

/** This release's capabilities that the other lacks. */
export function lackedBy({ capabilities }: Software): Capability[] {
  return (Object.keys(CAPABILITIES) as Capability[]).filter((name) => !capabilities.includes(name));
}

/** Whether it can do something that this release has never heard of. */
export function isNewer({ capabilities }: Software): boolean {
  return capabilities.some((name) => !Object.hasOwn(CAPABILITIES, name));
}
