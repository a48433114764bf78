import type { JSX } from "preact";
import type { ConflictFields, Memory } from "../../../records/report.js";
import { call } from "../api.js";
import { useAction } from "../loading.js";
import { Diff } from "../parts/diff.js";
import { Failure } from "../parts/notices.js";
import { useSeen } from "../parts/seen.js";
import type { ViewProps } from "../view.js";
import { visible } from "../wording.js";

/** All that is current of it, as one text. */
export function versionsOf({ version, conflicts }: Memory): string {
  return [version, ...conflicts.map((other) => other.version)].join();
}

function withFields(text: string, { subject, tags, pinned, expiresAt, meta }: ConflictFields): string {
  return [
    text,
    "",
    `Subject: ${subject}`,
    `Tags: ${tags.join(", ") || "none"}`,
    pinned ? "Pinned" : "Not pinned",
    `Expires: ${expiresAt ? new Date(expiresAt).toLocaleString() : "never"}`,
    ...Object.entries(meta).map(([name, value]) => `${name}: ${JSON.stringify(value)}`),
  ].join("\n");
}

export function MemoryConflict({ memory, session, workspace, wrote }: ViewProps & { memory: Memory }): JSX.Element {
  const { id, text, version, conflicts } = memory;
  const action = useAction();
  const seen = useSeen(versionsOf(memory));
  const settle = async (keep: string): Promise<void> => {
    await call("revise", { id, keep, seen: seen.version?.split(",") }, { workspace });
    wrote("Resolved the conflict.");
  };
  const keep = (kept: string): JSX.Element | false =>
    !session.readOnly && (
      <button type="button" disabled={action.isBusy || seen.isOutdated} onClick={() => action.run(() => settle(kept))}>
        Keep this version
      </button>
    );
  return (
    <>
      <p class="notice warn">It was edited in two places at once. Keep one version, or revise it.</p>
      {seen.notice}
      {conflicts.map(({ fields, ...other }) => (
        <Diff
          key={other.version}
          left={{
            title: visible(`Shown, by ${memory.updatedBy}`),
            text: fields ? withFields(text, memory) : text,
            action: keep(version),
          }}
          right={{
            title: visible(`By ${other.agent}`),
            text: fields ? withFields(other.text ?? "", fields) : (other.text ?? ""),
            action: other.text !== null && keep(other.version),
          }}
        />
      ))}
      <Failure error={action.error} />
    </>
  );
}
