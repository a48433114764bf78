import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { type ConfirmationParts, replicate } from "../../../call/confirmation.js";
import * as fields from "../../../call/fields.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { type Infer, writeNotice } from "../../../call/shapes.js";
import type { CommitParts } from "../../../call/write.js";
import { forgetDraft } from "../../../features/memory/forget.js";
import { MEMORY } from "../../../features/memory/kinds.js";
import type { MemoryRecord } from "../../../features/memory/memory.js";
import { LIMITS } from "../../../limits.js";
import type { Workspace } from "../../../names.js";
import { isRecordOf } from "../../../records/record.js";
import { pacer, writeInSlices } from "../../../store/pace.js";
import {
  allFiles,
  changedWithin,
  fileAt,
  type ImportedFile,
  importerOf,
  isWithin,
  machine,
  saveFile,
  summariesWithin,
} from "./files.js";
import { followed, isOverruled, SyncFrames } from "./following.js";
import { addTo, type Ranges, union, valuesOf, without } from "./ranges.js";

type Parts = CommitParts & ConfirmationParts & Uses<"clock" | "frames">;

const path = z.string().max(LIMITS.importPathChars);
const ranges = z.array(z.array(z.int().min(1)).length(2)).transform((runs) => union(runs as Ranges));

const sourceSchema = () =>
  z.object({
    files: z.array(
      z.object({ path: z.string(), source: z.string(), digest: z.string().nullable(), records: z.number() }),
    ),
    overruled: z.array(z.object({ path: z.string(), ref: z.number(), likeness: z.number() })).optional(),
  });

export const importSource = operation({
  summary: "List the files that earlier imports of a file or folder have read. The library's import calls it",
  access: "read",
  keepsToSubject: true,
  input: z.strictObject({
    source: path.optional(),
    machine,
    sync: fields.flag.optional(),
    overruled: fields.flag.optional().describe("List instead the memories that someone has revised or forgotten"),
  }),
  output: sourceSchema,
  async run(call: Call<Parts>, { source, machine, sync, overruled }): Promise<Infer<typeof sourceSchema>> {
    const { store, records, replication } = call.parts;
    if (overruled && source !== undefined) {
      const changed = changedWithin(store, importerOf(call, machine), source);
      return { files: [], overruled: changed.filter(({ ref }) => isOverruled(records, records.load(ref))) };
    }
    // What was revised on another node must be known before anything is retired.
    if (sync && !call.caller.local) await replication.beforeRead();
    return { files: source === undefined ? [] : summariesWithin(store, importerOf(call, machine), source) };
  },
});

const settling = z.strictObject({
  source: path,
  machine,
  files: z
    .array(
      z.strictObject({
        path,
        digest: z.string().max(LIMITS.nameChars).optional(),
        records: fields.count,
        said: ranges.describe("The `refs` of its records. None for a file that has gone"),
        leftovers: ranges.optional(),
        isPartial: z.boolean().optional().describe("Some of it could not be read, so it may say more"),
      }),
    )
    .max(LIMITS.importFiles),
  ignored: z.array(path).max(LIMITS.importFiles).optional().describe("Those of `holders` that no longer exist"),
  sync: fields.flag.optional(),
  dryRun: fields.flag.optional(),
});

type Settling = z.output<typeof settling>;

/** Undefined unless it is live, unrevised, and the caller's to forget. */
function retirable(call: Call<Parts>, ref: number): MemoryRecord | undefined {
  const { records } = call.parts;
  const imported = records.load(ref);
  const record = imported && isRecordOf(imported, MEMORY) ? followed(records, imported) : undefined;
  if (!record || !call.maySee(record.workspace)) return undefined;
  return call.about === undefined || call.about === record.shown?.content?.subject ? record : undefined;
}

/** Each file as it stands now. What it said before and no longer does is stale. */
function updatedFiles(call: Call<Parts>, input: Settling): ImportedFile[] {
  const { store } = call.parts;
  const importer = importerOf(call, input.machine);
  const unused: Ranges = [
    [(store.values<[number | null]>("SELECT max(ref) FROM records").get()?.[0] ?? 0) + 1, Infinity],
  ];
  return input.files.map(({ path, digest = null, records, said: given, leftovers = [], isPartial }) => {
    const before = fileAt(store, importer, path);
    const said = without(isPartial ? union(given, before?.said ?? []) : given, unused);
    const stale = without(union(before?.said ?? [], before?.stale ?? [], without(leftovers, unused)), said);
    const source = before && isWithin(input.source, before.source) ? before.source : input.source;
    return { importer, path, source, digest, records, said, stale };
  });
}

async function retire(call: Call<Parts>, refs: number[]): Promise<{ retired: number; workspaces: Set<Workspace> }> {
  const { parts } = call;
  const result = { retired: 0, workspaces: new Set<Workspace>() };
  const step = (): boolean => {
    const frames = new SyncFrames();
    for (const record of refs.splice(-LIMITS.forgetsPerFrame).flatMap((ref) => retirable(call, ref) ?? [])) {
      frames.add({ agent: call.agentIfAny() ?? record.agent, workspace: record.workspace }, forgetDraft(record));
      result.workspaces.add(record.workspace);
      result.retired++;
    }
    parts.writer.commitAll(frames.all());
    return refs.length > 0;
  };
  if (refs.length > 0) await writeInSlices(parts, step);
  return result;
}

export const importSettle = operation({
  summary:
    "Note what each file of an import says, and in a sync forget what none says any more. The library's import calls it",
  access: "write",
  keepsToSubject: true,
  input: settling,
  output: () =>
    z.object({
      stale: z.number(),
      retired: z.number(),
      holders: z.array(z.string()).describe("Files outside the source that still say what would be stale"),
      notice: writeNotice(),
    }),
  async run(call: Call<Parts>, input) {
    const { store, clock, frames } = call.parts;
    const files = updatedFiles(call, input);
    const [importer, paths] = [
      importerOf(call, input.machine),
      new Set([...files.map((file) => file.path), ...(input.ignored ?? [])]),
    ];
    const unsaid = union(files.flatMap(({ stale }) => stale));
    const others =
      unsaid.length > 0 ? allFiles(store).filter((file) => file.importer !== importer || !paths.has(file.path)) : [];
    const isOutside = (file: ImportedFile): boolean => file.importer === importer && !isWithin(file.path, input.source);
    const holders = others.filter(
      (file) => isOutside(file) && String(without(file.said, unsaid)) !== String(file.said),
    );
    const saidHere = union([...files, ...others.filter((file) => !isOutside(file))].flatMap(({ said }) => said));
    const saidOutside = union(holders.flatMap(({ said }) => said));

    const [stale, doomed, pace] = [new Set<number>(), new Set<number>(), pacer(clock)];
    for (const [index, file] of files.entries()) {
      const isRetiring = input.sync && !input.files[index]?.isPartial;
      const candidates = without(file.stale, saidHere);
      const free = without(candidates, saidOutside);
      // One that a file outside the source says stays noted, in case that file has gone.
      const kept = without(candidates, free);
      for (const ref of valuesOf(free)) {
        if (retirable(call, ref)) {
          (isRetiring ? doomed : stale).add(ref);
          if (!isRetiring) addTo(kept, ref);
        }
        await pace();
      }
      Object.assign(file, { stale: union(kept), digest: kept.length > 0 ? null : file.digest });
    }
    const result = {
      stale: [...stale].filter((ref) => !doomed.has(ref)).length,
      retired: doomed.size,
      holders: holders.map((file) => file.path),
    };
    if (input.dryRun) return result;
    const { retired, workspaces } = await retire(call, [...doomed]);
    const unsaved = [...files];
    const save = (): boolean => {
      for (const file of unsaved.splice(-LIMITS.forgetsPerFrame)) saveFile(store, file);
      return unsaved.length > 0;
    };
    await writeInSlices(call.parts, save);
    for (const head of [...workspaces].flatMap((name) => frames.logOf(name) ?? []))
      await replicate(call, head, { ...result, retired }, "push");
    return { ...result, retired };
  },
});
