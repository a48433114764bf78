import { FleetmemError } from "../../errors.js";
import type { Command, CommandTable } from "../command.js";

/** The table lists this command too, so it is passed in and not imported. */
export const completionOf = (commands: CommandTable): Command<{ script: string }> => ({
  summary: "Print the script that completes commands and options in bash, zsh or fish",
  kind: "node",
  args: { "<shell>": "bash, zsh or fish" },
  examples: [
    "completion bash > ~/.local/share/bash-completion/completions/fleetmem",
    "completion zsh > ~/.fleetmem-completion.zsh",
    "completion fish > ~/.config/fish/completions/fleetmem.fish",
  ],
  async run(_cli, { shell }) {
    const { SHELLS, completionWords } = await import("../steps/completion.js");
    const write = SHELLS.get(String(shell));
    if (write) return { script: write(await completionWords(commands)) };
    const known = [...SHELLS.keys()].join(", ");
    throw new FleetmemError("invalid_input", `There are no completions for "${shell}".`, `Use one of: ${known}.`);
  },
  render: ({ script }) => script,
});
