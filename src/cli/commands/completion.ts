import { FleetmemError } from "../../errors.js";
import { command } from "../command.js";

export const completion = command({
  summary: "Print the script that completes commands and options in bash, zsh or fish",
  kind: "node",
  args: { "<shell>": "bash, zsh or fish" },
  examples: [
    "completion bash > ~/.local/share/bash-completion/completions/fleetmem",
    "completion zsh > ~/.fleetmem-completion.zsh",
    "completion fish > ~/.config/fish/completions/fleetmem.fish",
  ],
  async run(_cli, { shell }): Promise<{ script: string }> {
    const { SHELLS, completionWords } = await import("../completion.js");
    const write = SHELLS.get(String(shell));
    if (write) return { script: write(await completionWords()) };
    const known = [...SHELLS.keys()].join(", ");
    throw new FleetmemError("invalid_input", `There are no completions for "${shell}".`, `Use one of: ${known}.`);
  },
  render: ({ script }) => script,
});
