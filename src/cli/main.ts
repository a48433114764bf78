import { run } from "./run.js";

// Exiting outright keeps a socket or a name lookup that hangs from holding up a command that has finished.
void run(process.argv.slice(2)).then((exitCode) => process.exit(exitCode));
