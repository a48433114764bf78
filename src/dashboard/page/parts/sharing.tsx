import type { JSX } from "preact";
import type { Status } from "../../../workflows/status/operations.js";

/** Who else gets a workspace. Undefined if the fleet does. */
export function privacyOf({ workspaces, vaults }: Status, name: string): string | undefined {
  const { local, whyLocal } = workspaces.find((workspace) => workspace.name === name) ?? {};
  const isInVault = vaults.some((vault) => vault.workspaces.includes(name));
  if (whyLocal?.reason === "personal") return isInVault ? "private, in your vault" : "private";
  return isInVault ? "in a vault" : local ? "this node only" : undefined;
}

export function Sharing({ status, name }: { status: Status; name: string }): JSX.Element {
  const privacy = privacyOf(status, name);
  return <span class={`badge ${privacy ? "busy" : "idle"}`}>{privacy ?? "shared"}</span>;
}
