export const VAULT_NOTE = "A vault cannot know what another machine has yet to upload.";

interface Heard {
  writers: { name: string; lastHeardAt: string }[];
}

/** The caveat in a line, if another machine has ever written. `when` words a time. */
export function describeVault(vault: Heard | undefined, when: (time: string) => string): string | undefined {
  const heard = vault?.writers
    .slice(0, 3)
    .map(({ name, lastHeardAt }) => `${name.replace(/\s+/g, " ")} ${when(lastHeardAt)}`);
  return heard?.length ? `${VAULT_NOTE} Last heard: ${heard.join(", ")}.` : undefined;
}
