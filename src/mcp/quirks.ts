/** Where a client departs from what the protocol leads one to expect. */
export interface Quirks {
  /** Given `structuredContent`, it shows the model that and drops the text, with its warnings. */
  dropsText?: true;
  /** It hides a tool until the model searches for it. */
  defersTools?: true;
}

/** By the name that the client gives. */
export function quirksOf(client: string | undefined): Quirks {
  if (client === "claude-code") return { dropsText: true, defersTools: true };
  return client === "codex-mcp-client" ? { dropsText: true } : {};
}
