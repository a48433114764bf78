import type { JSX } from "preact";
import type { Memory } from "../../../records/report.js";
import { Ago } from "../parts/notices.js";
import { visible } from "../wording.js";

/** The line under a memory's text. */
export function Facts({ memory }: { memory: Memory }): JSX.Element {
  const { subject, agent, updatedBy, at, tags, pinned, expiresAt, replacedBy, conflicts } = memory;
  return (
    <p class="meta">
      <strong>{visible(subject)}</strong>
      <span>{visible(`by ${agent}${updatedBy === agent ? "" : `, last changed by ${updatedBy}`}`)}</span>
      <Ago at={at} />
      {expiresAt && (
        <span>
          expires <Ago at={expiresAt} />
        </span>
      )}
      {tags.map((tag) => (
        <span key={tag} class="badge idle">
          {visible(tag)}
        </span>
      ))}
      {pinned && <span class="badge busy">pinned</span>}
      {replacedBy && <span class="badge busy">replaced</span>}
      {conflicts.length > 0 && <span class="badge warn">conflict</span>}
    </p>
  );
}
