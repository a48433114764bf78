import * as z from "zod";
import type { Infer } from "../../call/shapes.js";
import { FleetmemError } from "../../errors.js";
import type { Draft } from "../../log/compose.js";
import { ACTION } from "../../log/header.js";
import { derivedRecordId } from "../../log/ids.js";
import type { FrameId, Workspace } from "../../names.js";
import { commonAncestor } from "../../records/ancestor.js";
import type { RecordState, Version } from "../../records/model.js";
import type { Writing } from "../../records/step.js";
import type { WorkspaceRecords } from "../../records/workspace-records.js";
import { shellWord } from "../../text.js";
import { SETTINGS } from "./kinds.js";

export function governanceShape() {
  return {
    /** May change any document, and alone resolves conflicts. */
    governor: z.string().nullable(),
    /** Who records decisions, beside the governor. Empty for anyone. */
    deciders: z.array(z.string()),
  };
}

export type Governance = Infer<typeof governanceShape>;

export interface GovernanceChange {
  governor?: string | undefined;
  deciders?: readonly string[] | undefined;
}

type SettingsRecord = RecordState<typeof SETTINGS>;

export function settingsOf({ records, workspace }: WorkspaceRecords): SettingsRecord | undefined {
  return records.find(workspace, derivedRecordId(SETTINGS, workspace), SETTINGS);
}

export function governanceOf(reader: WorkspaceRecords): Governance {
  return governanceFrom(settingsOf(reader), (record) => reader.records.history(record));
}

export function governanceFrom(
  record: SettingsRecord | undefined,
  historyOf: (record: SettingsRecord) => Version<typeof SETTINGS>[],
): Governance {
  if (!record?.shown) return { governor: null, deciders: [] };
  const { shown, conflicts } = record;
  const deciding = (conflicts.length > 0 && commonAncestor(historyOf(record), [shown, ...conflicts])) || shown;
  return {
    governor: deciding.owner || deciding.content?.governor || null,
    deciders: (deciding.content ?? shown.content)?.deciders ?? [],
  };
}

/** The governor is also the change's owner, so that an ancestor still names it once its body is collected. */
export function putSettings(workspace: Workspace, given: GovernanceChange, parents: readonly FrameId[] = []): Draft {
  const { governor, deciders = [] } = given;
  return {
    record: derivedRecordId(SETTINGS, workspace),
    kind: SETTINGS,
    action: ACTION.put,
    parents,
    owner: governor ?? "",
    content: { governor, ...(deciders.length > 0 ? { deciders: deciders.toSorted() } : {}) },
  };
}

/** No change if the settings say so already. The governor's write also resolves a conflict between settings. */
export function planGovernance(writing: Writing, change: GovernanceChange): Draft[] {
  const { workspace, author } = writing;
  const record = settingsOf(writing);
  const current = governanceOf(writing);
  const { governor = current.governor ?? undefined, deciders = current.deciders } = change;
  const mayChange = current.governor === null || current.governor === author.agent;
  const isSame =
    (governor ?? null) === current.governor && deciders.toSorted().join() === current.deciders.toSorted().join();
  if (isSame && !(mayChange && record?.conflicts.length)) return [];
  if (!mayChange) {
    throw new FleetmemError(
      "not_owner",
      `The workspace "${workspace}" is governed by ${current.governor}, who alone changes its settings.`,
      `Ask ${current.governor} to do it, or run this with --agent ${shellWord(String(current.governor))}.`,
      { governor: current.governor },
    );
  }
  return [putSettings(workspace, { governor, deciders }, record?.heads.map((head) => head.id) ?? [])];
}

/** For each side of a conflict between settings, the one shown first: who wrote it, and the command that keeps it. */
export function settlingCommands(reader: WorkspaceRecords): { agent: string; command: string }[] {
  const record = settingsOf(reader);
  if (!record?.shown || record.conflicts.length === 0) return [];
  const { governor } = governanceOf(reader);
  return [record.shown, ...record.conflicts].flatMap(({ agent, content }) => {
    if (!content) return [];
    const flags = [
      ...(content.governor ? [["--governor", content.governor]] : []),
      ...(content.deciders ?? [""]).map((decider) => ["--decider", decider]),
      ["--agent", governor ?? agent, "--session", "settle"],
    ];
    return { agent, command: `fleetmem workspace set ${[reader.workspace, ...flags.flat()].map(shellWord).join(" ")}` };
  });
}
