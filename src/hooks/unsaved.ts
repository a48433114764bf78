import type { Hook } from "./hook.js";

/** Stores the turns that earlier hooks had to leave, because the database was locked or damaged. */
export async function saveUnsaved(hook: Hook): Promise<void> {
  for (const { note, remove } of hook.notes.all("unsaved")) {
    await hook.call("episodeAdd", note.episode, note.caller);
    remove();
  }
}
