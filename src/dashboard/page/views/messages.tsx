import type { JSX } from "preact";
import type { MessageReport } from "../../../features/messages/inbox.js";
import { LIMITS } from "../../../limits.js";
import { shortId } from "../../../names.js";
import { shellWord } from "../../../text.js";
import { call } from "../api.js";
import { useLoad } from "../loading.js";
import { Creator, type Edited, type EditorField } from "../parts/editor.js";
import { Ago, Await, Empty, LongText } from "../parts/notices.js";
import { hrefOf } from "../route.js";
import type { ViewProps } from "../view.js";
import { clip, plural, visible } from "../wording.js";

const PAGE = 50;
const FIELDS: EditorField[] = [
  { name: "to", label: "To, with commas; empty for all" },
  { name: "needsReply", label: "Needs a reply", type: "checkbox" },
];

function Message({ message, asked }: { message: MessageReport; asked: MessageReport | undefined }): JSX.Element {
  const { from, to, at, text, needsReply, replyTo, readBy } = message;
  const isWaiting = needsReply && (to.length > 0 ? to.some((agent) => !readBy.includes(agent)) : readBy.length === 0);
  return (
    <li class="stack">
      <p class="meta">
        <strong>{visible(`${from} to ${to.join(", ") || "all"}`)}</strong>
        <Ago at={at} />
        {isWaiting && <span class="badge warn">waits for a reply</span>}
        {readBy.length > 0 && <span>{visible(`dealt with by ${readBy.join(", ")}`)}</span>}
      </p>
      {replyTo && <p class="muted">{visible(`In reply to: ${asked ? clip(asked.text, 100) : shortId(replyTo)}`)}</p>}
      <LongText text={text} />
    </li>
  );
}

export function MessagesView({ workspace: w, params, revision, session, wrote }: ViewProps): JSX.Element {
  const limit = Number(params.limit) || PAGE;
  const loaded = useLoad("messages", `${revision}/${limit}`, () =>
    call("inbox", { everyone: true, limit }, { workspace: w }),
  );
  const send = async ({ text, fields, allowSecret }: Edited): Promise<void> => {
    const input = { text, to: fields.to, needsReply: !!fields.needsReply, allowSecret };
    const { notice = "" } = await call("send", input, { workspace: w });
    wrote(`Sent the message. ${notice}`);
  };
  return (
    <>
      {!session.readOnly && (
        <Creator title="Send a message" name={`${w}:message`} label="Message" verb="Send" fields={FIELDS} save={send} />
      )}
      <Await loaded={loaded}>
        {({ results, total }) =>
          total === 0 ? (
            <Empty
              title="No messages yet"
              command={`fleetmem send "The build is green." --agent me --workspace ${shellWord(w)} --session s1`}
            >
              What agents tell each other appears here.
            </Empty>
          ) : (
            <section class="card" aria-label="Messages">
              <p class="muted">
                {results.length < total && `The latest ${results.length} of `}
                {plural(total, "message")}, newest first
              </p>
              <ul class="items">
                {results.toReversed().map((message) => (
                  <Message
                    key={message.id}
                    message={message}
                    asked={results.find(({ id }) => id === message.replyTo)}
                  />
                ))}
              </ul>
              {results.length < total && limit < LIMITS.listResults && (
                <a href={hrefOf("messages", { w, limit: String(2 * limit) })}>Show earlier ones</a>
              )}
            </section>
          )
        }
      </Await>
    </>
  );
}
