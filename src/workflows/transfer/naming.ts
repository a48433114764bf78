import type { Identity } from "../../call/call.js";
import { ContentKeys, essenceOf, likenessOf } from "./content-keys.js";
import { type Draft, type Fields, IDENTITY_FIELDS, nestingFault, type Refused } from "./formats/entry.js";
import type { SourceTracker, TrackedFile } from "./source-tracker.js";
import type { Origin } from "./sources/following.js";

/** Gives the records of one import all by which the node knows them again. */
export class Naming {
  private readonly keys = new ContentKeys();
  /** The keys and ids that the files state. */
  private readonly names = new ContentKeys();

  constructor(
    private readonly identity: Identity,
    private readonly tracker: SourceTracker | undefined,
  ) {}

  /** Gives a draft its key, from what the file states, and then what the file suggests of its identity. */
  completed(
    draft: Draft,
    fileKeys: ContentKeys,
    tracked: TrackedFile | undefined,
  ): ({ line: number; record: Fields; origin: Origin } | Refused) | undefined {
    const { line, fields, suggested, essence, isLeftover } = draft;
    const { tracker, identity } = this;
    const keys = draft.isCountedByFile ? fileKeys : this.keys;
    const reason = nestingFault(fields);
    if (reason) return { line, reason };
    const formerSubject =
      (fields.subject as string | undefined) ?? (identity.subject ? undefined : draft.former?.subject);
    const former = draft.former && { key: this.keys.next(draft.former.essence), subject: formerSubject };
    if (isLeftover && !(tracker && tracked)) return undefined;
    const given = fields.id ?? fields.key;
    const isMemory = (fields.kind ?? "memory") === "memory";
    // A node of release 1 cannot look for what it made before, so there a piece keeps that key.
    if (former && (isLeftover || !tracker)) fields.key = former.key;
    else if (isMemory && fields.id === undefined) fields.key ??= keys.next(essence ?? essenceOf(fields));
    if (isLeftover && formerSubject) fields.subject = formerSubject;

    for (const field of IDENTITY_FIELDS) {
      if (suggested?.[field] && !identity[field]) fields[field] ??= suggested[field];
    }
    const origin: Origin = { isNewFile: tracked && tracker?.isNew(tracked.path), former, isLeftover };
    if (tracked && given !== undefined) {
      const name = JSON.stringify([given, ...IDENTITY_FIELDS.map((field) => field !== "session" && fields[field])]);
      Object.assign(origin, { path: tracked.path, isRepeat: this.names.count(name) > 1 || undefined });
    } else if (tracked && !isLeftover) {
      origin.likeness = likenessOf(draft.likeness ?? JSON.stringify([fields.subject, fields.text]));
      origin.alike = tracker?.alike(tracked, origin.likeness);
    }
    return { line, record: fields, origin };
  }

  close(): void {
    this.keys.close();
    this.names.close();
  }
}
