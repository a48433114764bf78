import * as z from "zod";
import type { Call } from "../../../call/call.js";
import { replicate } from "../../../call/confirmation.js";
import * as fields from "../../../call/fields.js";
import { noticeOf } from "../../../call/freshness.js";
import { operation } from "../../../call/operation.js";
import type { Uses } from "../../../call/parts.js";
import { writeNotice } from "../../../call/shapes.js";
import { type CommittedSteps, commitStepsNow, type WriteParts } from "../../../call/write.js";
import { sleep } from "../../../clock.js";
import { LIMITS } from "../../../limits.js";
import { ACTION, type Change } from "../../../log/header.js";
import type { Author, RecordId, Workspace } from "../../../names.js";
import { MEMORY } from "../../memory/kinds.js";
import { type CapturedTurn, capturedTurns, planCapture } from "../captured.js";
import { factsOf } from "../extractor/fact-ids.js";
import type { ExtractorParts } from "../extractor/parts.js";
import { extractorOf, mayRead } from "../extractor/settings.js";
import { messagesField } from "../messages.js";

type Parts = WriteParts & ExtractorParts & Uses<"clock" | "waits">;

function commitTurns(
  { parts, about }: Call<Parts>,
  author: Author,
  turns: readonly CapturedTurn[],
  key: string | undefined,
): Promise<CommittedSteps> {
  const request = ["capture", turns.map(({ memory: { subject, text, at = null } }) => [subject, text, at])];
  const recognises = ([first]: readonly Change[]): boolean => turns.some(({ id }) => id === first?.record);
  const idempotency = key === undefined ? undefined : { key, scope: about, request, recognises };
  return parts.store.writeGrouped(() => {
    const committed = commitStepsNow(parts, author, idempotency, (writing) => planCapture(writing, turns));
    const puts = committed.created ? committed.changes.filter(({ action }) => action === ACTION.put) : [];
    parts.extractionQueue.add(
      author.workspace,
      puts.map(({ record }) => record),
      "capture",
    );
    return committed;
  });
}

/** Works on the queue until it has passed the episodes, or the time is up. Returns why facts may be missing. */
async function awaitFacts(
  { parts, caller }: Call<Parts>,
  workspace: Workspace,
  episodes: readonly RecordId[],
): Promise<string | undefined> {
  const { store, clock, extractionQueue: queue, waits } = parts;
  const settings = extractorOf(store);
  if (!settings) return "No extractor is set, so no facts were drawn. See `fleetmem config get extractor.url`.";
  if (!mayRead(store, settings, workspace))
    return "The workspace is personal, so it is not sent to the extractor. See `fleetmem config get extractor.personal`.";
  const deadline = clock.now() + LIMITS.captureWaitMs;
  const hasTime = (): boolean => clock.now() + queue.pauseMs() < deadline && !waits.isEnded && !caller.local;
  while (queue.stateOf(workspace, episodes) === "pending" && hasTime()) {
    (await parts.extractor()).nudge();
    await sleep(clock, LIMITS.captureWaitPollMs);
  }
  return {
    pending: "The extractor has not finished, and goes on in the background. See `fleetmem status`.",
    failed: "The extractor failed on some of these turns. See `fleetmem status`.",
    done: undefined,
  }[queue.stateOf(workspace, episodes)];
}

export const capture = operation({
  summary: "Store a conversation's turns as episodes, from which an extractor may draw facts",
  access: "write",
  keepsToSubject: true,
  input: z.strictObject({
    messages: messagesField.describe("The conversation. Turns that were captured before are not stored again"),
    subject: z.string().optional().describe("Who or what it is about, such as the end user"),
    at: fields.time.optional().describe("When it was said; default: now"),
    wait: fields.flag.optional().describe("Wait a bounded time for the extractor"),
    ...fields.writeFields,
  }),
  output: () =>
    z.object({
      episodes: z.array(z.string()).describe("One for each turn, new or not, unless it was forgotten"),
      memories: z.array(z.string()).describe("The facts that have been drawn from those episodes so far"),
      created: z.boolean(),
      copies: z.number(),
      notice: writeNotice(),
    }),
  async run(call: Call<Parts>, input) {
    const { parts } = call;
    const { store, records } = parts;
    const { author, subject } = call.memoryAuthor(input);
    const { workspace } = author;
    call.refuseSecrets(subject, false);
    const turns = capturedTurns(author, subject, input.messages, input.at);
    if (turns.length === 0) {
      const notice = "Nothing was stored: no message of the user or the assistant has text.";
      return { episodes: [], memories: [], created: false, copies: 0, notice };
    }
    const committed = await commitTurns(call, author, turns, input.key);
    // A key may answer with the episodes of another session.
    const answered = committed.steps ? [] : committed.changes.map(({ record }) => record);
    const ids = store.read(() =>
      [...new Set([...turns.map(({ id }) => id), ...answered])].filter(
        (id) => records.find(workspace, id, MEMORY)?.forgotten === false,
      ),
    );
    const saved = { episodes: ids.map(String), created: committed.created };
    const copies = await replicate(call, committed, saved);
    const notice = input.wait ? await awaitFacts(call, workspace, ids) : undefined;
    const memories = store.read(() => ids.flatMap((id) => factsOf(records, workspace, id))).map(String);
    const head = input.wait && memories.length > 0 && parts.frames.logOf(workspace);
    return {
      ...saved,
      memories,
      copies: head ? await replicate(call, head, { ...saved, memories }) : copies,
      ...noticeOf(notice),
    };
  },
});
