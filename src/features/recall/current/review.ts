import type { Filters } from "../../../records/filters.js";
import type { RecordState } from "../../../records/model.js";
import { listingOf } from "../../../records/record.js";
import { latestFirst, Replacements } from "../../../records/replacements.js";
import { providerOf, spaceName } from "../embeddings/provider.js";
import type { Candidate } from "../index/scope.js";
import type { RecallParts } from "../parts.js";
import { SIGNS } from "../ranking/weights.js";
import { isCopy } from "./copies.js";
import { follows, isOnlyEdited } from "./follows.js";
import { isStatement } from "./later-first.js";
import { leadingWords } from "./note.js";
import { type Similar, similarRecords } from "./similar.js";

export const REASONS = ["duplicate", "outdated"] as const;

/** The memory to keep comes first. */
export interface Group {
  reason: (typeof REASONS)[number];
  refs: number[];
}

/** Finds what memories repeat or make outdated. Give it the latest first: a memory that is in a group leads no other. */
export class Review {
  readonly groups: Group[] = [];
  private readonly grouped = new Set<number>();

  constructor(
    private readonly parts: RecallParts,
    private readonly filters: Filters,
    private readonly nowMs: number,
  ) {}

  /** Call it inside one `store.read`. */
  look(candidate: Candidate): void {
    const { ref, subject } = candidate;
    if (this.grouped.has(ref) || new Replacements(this.parts.store, this.nowMs).isReplaced(candidate)) return;
    const record = this.parts.records.load(ref);
    const text = record && listingOf(record)?.text;
    if (!text) return;
    const earlier = this.similarTo(record).filter(
      (other) => latestFirst(candidate, other.candidate) < 0 && !this.grouped.has(other.record.ref),
    );
    const copies = earlier.filter((other) =>
      isCopy({ text, subject }, { text: listingOf(other.record)?.text ?? "", subject: other.candidate.subject }),
    );
    const isOutdated = (other: Similar): boolean =>
      isStatement(candidate) &&
      isStatement(other.candidate) &&
      !isOnlyEdited(other, other.candidate, candidate) &&
      follows(other, leadingWords(other.earlier), SIGNS.enoughUnasked);
    this.add("duplicate", ref, copies);
    this.add(
      "outdated",
      ref,
      earlier.filter((other) => !copies.includes(other) && isOutdated(other)),
    );
  }

  private similarTo(record: RecordState): Similar[] {
    const { store, embeddings } = this.parts;
    const [provider, space] = [providerOf(store), embeddings.queue.space()];
    const vector =
      provider && space?.model === spaceName(provider) && embeddings.nearest.vectorOf(space.id, record.ref);
    const meaning = space && vector ? { space, vector } : undefined;
    return similarRecords(this.parts, { record, filters: this.filters, meaning, nowMs: this.nowMs });
  }

  private add(reason: Group["reason"], ref: number, others: readonly Similar[]): void {
    const refs = others
      .map(({ candidate }) => candidate)
      .sort(latestFirst)
      .map((other) => other.ref);
    for (const other of refs) this.grouped.add(other);
    if (refs.length > 0) this.groups.push({ reason, refs: [ref, ...refs] });
  }
}
