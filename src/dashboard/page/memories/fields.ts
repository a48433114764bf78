import type { Memory } from "../../../records/report.js";
import { ApiError, now } from "../api.js";
import type { Edited, EditorField } from "../parts/editor.js";

/** As a datetime-local input takes it. */
function localTime(iso: string): string {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

export function memoryFields(memory?: Memory): EditorField[] {
  return [
    { name: "subject", label: "Subject", value: memory?.subject, required: true },
    { name: "tags", label: "Tags, with commas", value: memory?.tags.join(", ") },
    {
      name: "expires",
      label: "Expires",
      type: "datetime-local",
      value: memory?.expiresAt ? localTime(memory.expiresAt) : "",
    },
    { name: "pin", label: "Pinned to the brief", type: "checkbox", value: memory?.pinned ? "on" : "" },
  ];
}

function durationUntil(time: string): string {
  const seconds = Math.ceil((Date.parse(time) - now()) / 1000);
  if (seconds > 0) return `${seconds}s`;
  throw new ApiError({
    code: "invalid_input",
    message: "That expiry has passed.",
    hint: "Choose a later time, or none.",
  });
}

interface MemoryInput {
  text: string;
  allowSecret: true | undefined;
  tags: string[] | undefined;
  pin: boolean | undefined;
  expires: string | undefined;
}

/** What `remember` and `revise` have in common. `noExpiry` stands for an expiry that was emptied. */
export function memoryInput(
  { text, allowSecret, fields: { tags, pin, expires } }: Edited,
  noExpiry?: "never",
): MemoryInput {
  return {
    text,
    allowSecret,
    tags: tags?.split(","),
    pin: pin === undefined ? undefined : pin !== "",
    expires: expires === "" ? noExpiry : expires && durationUntil(expires),
  };
}
