import * as z from "zod";
import { Call } from "../../call/call.js";
import { replicate } from "../../call/confirmation.js";
import * as fields from "../../call/fields.js";
import { parseInput } from "../../call/input.js";
import { operation } from "../../call/operation.js";
import type { Uses } from "../../call/parts.js";
import { FleetmemError } from "../../errors.js";
import { episodeOf } from "../../features/episodes/episode.js";
import { turnOf } from "../../features/episodes/turn.js";
import { type ImportedMemory, planImport } from "../../features/memory/import.js";
import { MEMORY } from "../../features/memory/kinds.js";
import type { MemoryRecord } from "../../features/memory/memory.js";
import { personalWorkspace } from "../../features/workspaces/personal.js";
import { LIMITS } from "../../limits.js";
import { epochMsOf } from "../../log/hybrid-time.js";
import type { Workspace } from "../../names.js";
import { writeInSlices } from "../../store/pace.js";
import { type BatchResult, batchResultSchema, type ImportParts } from "./import-batch.js";

const TURNS_A_STEP = 50;

const turnSchema = z.object({
  asked: z.string(),
  answered: z.string().default(""),
  branch: z.string().optional(),
  files: z.array(z.string()).max(LIMITS.episodeFiles).optional(),
  startedAt: fields.time.optional(),
  endedAt: fields.time.optional(),
  /** How many times its session has had the very same turn before. */
  repeat: fields.count.default(0),
  agent: z.string(),
  session: z.string(),
  project: z.string().optional(),
});

type RecordedTurn = z.output<typeof turnSchema>;

/** An episode that is here. Its words are unknown once it has been purged or collected. */
interface Stored {
  atMs: number;
  said: { asked: string; answered: string } | undefined;
}

/** Forgotten ones too, which no index lists. */
function storedIn({ store, records }: ImportParts, workspace: Workspace, sessions: string[]): Map<string, Stored[]> {
  const query = `SELECT ref FROM records WHERE log = ? AND +kind = ${MEMORY} AND +session IN (SELECT value FROM json_each(?))`;
  const stored = new Map(sessions.map((session) => [session, [] as Stored[]]));
  for (const [ref] of store.values<[number]>(query).all(records.logOf(workspace), JSON.stringify(sessions))) {
    const record = records.load(ref) as MemoryRecord;
    const first = records.history(record).at(-1)?.content;
    if (first && !first.episode) continue;
    stored.get(record.session)?.push({ atMs: first?.at ?? epochMsOf(record.born), said: first && turnOf(first.text) });
  }
  return stored;
}

/** A hook's episode has other files than the transcript shows, and so another id. It is known by its words or its time. */
function isStored(turn: RecordedTurn, text: string, stored: readonly Stored[]): boolean {
  const { asked, answered } = turnOf(text);
  const { startedAt = Infinity, endedAt = -Infinity } = turn;
  const isDuring = ({ atMs, said }: Stored): boolean =>
    atMs >= startedAt && atMs <= endedAt + LIMITS.importHookLagMs && (said?.asked ?? asked) === asked;
  const equal = stored.filter(({ said }) => said?.asked === asked && said.answered === answered);
  return equal.length > turn.repeat || stored.some(isDuring);
}

export const importTurns = operation({
  summary: "Store turns of clients' transcripts as episodes in the personal workspace, unless a hook has",
  access: "admin",
  input: z.strictObject({ turns: z.array(z.unknown()).max(LIMITS.frameChanges), dryRun: fields.flag.optional() }),
  output: batchResultSchema,
  async run(call: Call<ImportParts & Uses<"home">>, { turns, dryRun }) {
    const { parts } = call;
    const workspace = personalWorkspace(parts, undefined);
    const result: BatchResult = { imported: 0, unchanged: 0, skipped: [], workspaces: [workspace] };
    const episodes = turns.flatMap((given, index): [RecordedTurn, ImportedMemory][] => {
      try {
        const turn = parseInput(turnSchema, given);
        const author = new Call(parts, { ...turn, workspace: turn.project ?? workspace }).author();
        const episode = episodeOf({ ...author, workspace }, author.workspace, turn, {
          at: turn.endedAt,
          repeat: turn.repeat,
        });
        return episode ? [[turn, episode]] : [];
      } catch (error) {
        if (!(error instanceof FleetmemError)) throw error;
        result.skipped.push({ line: index + 1, reason: error.message, code: error.code });
        return [];
      }
    });
    const stored = storedIn(parts, workspace, [...new Set(episodes.map(([, { author }]) => author.session))]);
    const fresh = episodes.flatMap(([turn, episode]) =>
      isStored(turn, episode.memory.text, stored.get(episode.author.session) ?? []) ? [] : episode,
    );
    const step = (): boolean => {
      if (!dryRun) parts.membership.keepPersonal(workspace);
      const { frames } = planImport(parts, fresh.splice(0, TURNS_A_STEP), parts.clock.now());
      if (!dryRun) parts.writer.commitAll(frames);
      result.imported += frames.reduce((sum, { drafts }) => sum + drafts.length, 0);
      return fresh.length > 0;
    };
    if (fresh.length > 0) await writeInSlices(parts, step);
    const head = parts.frames.logOf(workspace);
    if (head && !dryRun) await replicate(call, head, {});
    return { ...result, unchanged: episodes.length - result.imported };
  },
});
