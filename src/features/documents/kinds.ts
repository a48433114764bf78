import * as z from "zod";
import { sha256Hex } from "../../log/bytes.js";
import type { KindDefinition } from "../../records/kinds.js";
import type { RecordKind, RecordState, VersionHeader } from "../../records/model.js";
import { withAppends } from "../../text.js";

declare module "../../records/kinds.js" {
  interface KindNames {
    document: "listed";
    proposal: "unlisted";
  }
}

/** A put holds the whole text, an append what it adds. Both name the path, since the header holds no text. */
const document = z.object({ path: z.string(), text: z.string(), open: z.boolean().optional() });

const proposal = z.object({
  path: z.string(),
  text: z.string(),
  base: z.string().optional(),
  reason: z.string().optional(),
  /** The purges of the document that its writer knew of. Release 1 reads the body whatever this holds. */
  purges: z.array(z.string()).optional().catch(undefined),
});

export const DOCUMENT: RecordKind<z.infer<typeof document>> = 2;
export const PROPOSAL: RecordKind<z.infer<typeof proposal>> = 4;

export function documentText({ shown, appends }: RecordState<typeof DOCUMENT>): string {
  const appended = appends.map(({ content }) => content?.text ?? "");
  return withAppends(shown?.content?.text ?? "", appended);
}

/** A document's public version stands for all of its heads, so an append or a conflict changes it too. */
export function documentVersion({ heads }: { heads: readonly VersionHeader[] }): string {
  const ids = heads.map((head) => head.id).sort();
  return ids.length === 1 ? ids.join() : sha256Hex(ids.join());
}

export const documentKind: KindDefinition<typeof DOCUMENT> = {
  number: DOCUMENT,
  name: "document",
  noun: "a document",
  schema: document,
  describe: ({ path, text }) => ({ subject: path, text }),
  listing: (_, record) => ({ text: documentText(record) }),
  version: documentVersion,
  isListed: true,
  isAppendable: true,
};

export const proposalKind: KindDefinition<typeof PROPOSAL> = {
  number: PROPOSAL,
  name: "proposal",
  noun: "a proposal",
  schema: proposal,
  describe: ({ path, text }) => ({ subject: path, text }),
  isAmendable: true,
};
