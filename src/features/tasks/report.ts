import * as z from "zod";
import type { Uses } from "../../call/parts.js";
import type { Infer } from "../../call/shapes.js";
import { isoTime } from "../../clock.js";
import type { Fingerprint, Workspace } from "../../names.js";
import type { Version } from "../../records/model.js";
import { recordsIn, type WorkspaceRecords } from "../../records/workspace-records.js";
import { ownName } from "../fleet/names.js";
import { Dependencies } from "./dependencies.js";
import { ENDS, fenceOf, type TaskStep } from "./kinds.js";
import { leaseOf } from "./leases.js";
import type { Task } from "./task.js";

export type ReportParts = Uses<"hostName" | "key" | "membership" | "records" | "store">;

export const STATES = ["claimed", "open", "failed", "done", "cancelled"] as const;

function holderSchema() {
  return z.object({ agent: z.string(), session: z.string(), node: z.string() });
}

export function taskSchema() {
  const [text, fence] = [z.string(), z.number().nullable()];
  return z.object({
    id: text,
    title: text,
    detail: text.nullable(),
    state: z.enum(STATES),
    holder: holderSchema().nullable().describe("Who holds it, or closed it"),
    fence: fence.describe("Of that claim. A later claim always has a higher one"),
    after: z.array(text),
    result: text.nullable().describe("What came of it, or why it failed"),
    priority: z.number(),
    for: text.nullable(),
    tags: z.array(text),
    agent: text.describe("Who added it"),
    at: text,
    ready: z.boolean().describe("Open, with every dependency done"),
    blocked: text.nullable().describe("Why it will never be ready"),
    expiresAt: text.nullable().describe("The end of its lease, as this node last heard"),
    late: z
      .array(z.object({ state: z.enum(ENDS), holder: holderSchema(), fence, result: text.nullable() }))
      .describe("Other ends that met the result, and lost to its fence"),
  });
}

export type TaskReport = Infer<typeof taskSchema>;
export type HolderReport = Infer<typeof holderSchema>;

export function nodeNameOf(parts: ReportParts, node: Fingerprint): string {
  const roster = parts.membership.roster();
  return node === parts.key.fingerprint ? ownName(parts, roster) : roster.nameOf(node);
}

/** Reports the tasks of one workspace, inside one transaction. */
export class TaskReporter {
  readonly reader: WorkspaceRecords;
  private readonly dependencies: Dependencies;
  private readonly names = new Map<Fingerprint, string>();

  constructor(
    private readonly parts: ReportParts,
    workspace: Workspace,
  ) {
    this.reader = recordsIn(parts, workspace);
    this.dependencies = new Dependencies(this.reader);
  }

  holderOf({ agent, session, signer }: Pick<Version, "agent" | "session" | "signer">): HolderReport {
    const node = this.names.get(signer) ?? nodeNameOf(this.parts, signer);
    this.names.set(signer, node);
    return { agent, session, node };
  }

  report(found: Task): TaskReport {
    const { id, task } = found;
    const [close, ...late] = found.closes.map((one) => this.endOf(one));
    const lease = close ? undefined : leaseOf(this.parts.store, found);
    const claim = lease && !lease.lapsed ? found.claim : undefined;
    const isOpen = !close && !claim;
    const isReady = isOpen && this.dependencies.pending(found).length === 0;
    return {
      id,
      title: task.title,
      detail: task.detail ?? null,
      state: close?.state ?? (claim ? "claimed" : "open"),
      holder: close?.holder ?? (claim ? this.holderOf(claim.version) : null),
      fence: close ? close.fence : (fenceOf(claim ?? {}) ?? null),
      after: task.after ?? [],
      result: close?.result ?? null,
      priority: task.priority ?? 0,
      for: task.for ?? null,
      tags: task.tags ?? [],
      agent: task.version.agent,
      at: isoTime(task.at),
      ready: isReady,
      blocked: isOpen && !isReady ? this.dependencies.obstacleOf(found) : null,
      expiresAt: claim && lease ? isoTime(lease.expiresAt) : null,
      late,
    };
  }

  private endOf(close: TaskStep<"close">): TaskReport["late"][number] {
    const { state, result, version, by } = close;
    return {
      state,
      holder: { ...this.holderOf(version), ...by },
      fence: fenceOf(close) ?? null,
      result: result ?? null,
    };
  }
}
