import type * as z from "zod";
import { invariant } from "../errors.js";
import { ACTION, type Change, type Header, isWellFormed, KIND, type Kind } from "../log/header.js";
import type { Content, Listing, RecordKind, RecordState } from "./model.js";

// The registry of kinds. The fold, the views, sync and purges know a kind only by what it declares here.

/** Each kind adds its name, so that the library's types list them: "listed" if `isListed` is set, else "unlisted". */
// biome-ignore lint/suspicious/noEmptyInterface: the features fill it
export interface KindNames {}
export type KindName = keyof KindNames;
export type ListedKind = { [Name in KindName]: KindNames[Name] extends "listed" ? Name : never }[KindName];

export interface KindDefinition<K extends RecordKind = RecordKind> {
  /** Permanent, from 1 to 255. docs/formats.md lists those that are taken. */
  number: K;
  name: KindName;
  /** For messages, such as "a proposal". */
  noun: string;
  /** The JSON in its bodies. A later release may add fields, which this one ignores and carries over when it writes. */
  schema: z.ZodObject & z.ZodType<Content<K>>;
  /** What one version is about and what it says, for histories and the audit. */
  describe(content: Content<K>): { subject: string | null; text: string | null };
  /** What lists, filters and search see of a live record, besides the subject and text of the version shown. */
  listing?(content: Content<K>, record: RecordState<K>): Partial<Listing>;
  /** The version that callers see, if it is not the id of the frame shown. */
  version?(record: RecordState<K>): string;
  /** `get`, `list` and `recall` return it, so it is indexed and embedded. */
  isListed?: boolean;
  /** It takes appends, and its name can be used again: a forget is an ordinary version, and a purge spares later ones. */
  isAppendable?: boolean;
  /** Its puts add up, as the steps of a task do. Several heads are then no conflict. */
  isCumulative?: boolean;
  /** What one of those puts did, for the audit. */
  step?(content: Content<K>): string;
  /** A repeat of a call may add to the record that the call made, and is then reported as `updated`. */
  isAmendable?: boolean;
  /** Its text is short enough to go in the feed of changes. */
  hasTextInFeed?: boolean;
}

/** Memories outnumber all else, so the stored indexes, counts and expiry know their kind by its number. */
export const MEMORY_KIND = KIND.memory as RecordKind<{ subject: string; expiresAt?: number | undefined }>;

const ROSTER_KINDS: Kind[] = [KIND.grant, KIND.revocation, KIND.voters];
const KINDS = new Map<Kind, KindDefinition>();

export function registerKinds(definitions: readonly KindDefinition[]): void {
  for (const definition of definitions.toSorted((a, b) => a.number - b.number)) {
    const { number, name } = definition;
    const isTaken = KINDS.has(number) || ROSTER_KINDS.includes(number) || kindNamed(name);
    invariant(!isTaken && number >= 1 && number <= 255, `the kind "${name}" has a number and a name of its own`);
    KINDS.set(number, definition);
  }
}

/** By ascending number. */
export function allKinds(): KindDefinition[] {
  invariant(KINDS.size > 0, "catalog.ts has registered the kinds");
  return [...KINDS.values()];
}

export function listedKinds(): (KindDefinition & { name: ListedKind })[] {
  return allKinds().filter((kind): kind is KindDefinition & { name: ListedKind } => kind.isListed === true);
}

export function isRecordKind(kind: Kind): boolean {
  return KINDS.has(kind);
}

export function definitionOf<K extends RecordKind>(kind: K): KindDefinition<K> {
  const definition = KINDS.get(kind);
  invariant(definition, "a record is of a registered kind");
  return definition as KindDefinition<K>;
}

export function kindNamed(name: KindName): RecordKind | undefined {
  for (const definition of KINDS.values()) if (definition.name === name) return definition.number;
  return undefined;
}

export function listedKindOf(kind: RecordKind): ListedKind | undefined {
  const { name, isListed } = definitionOf(kind);
  return isListed ? (name as ListedKind) : undefined;
}

export function isAppendable(kind: Kind): boolean {
  return KINDS.get(kind)?.isAppendable === true;
}

export function isCumulative(kind: Kind): boolean {
  return KINDS.get(kind)?.isCumulative === true;
}

/** A header's changes, if this release can fold them all. A frame is atomic, so one unknown change leaves it unread. */
export function foldableChanges(header: Header | undefined): readonly Change[] | undefined {
  const isKnown = ({ kind, action }: Change): boolean =>
    action === ACTION.append ? isAppendable(kind) : isRecordKind(kind);
  return isWellFormed(header) && header.changes.every(isKnown) ? header.changes : undefined;
}
