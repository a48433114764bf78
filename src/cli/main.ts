#!/usr/bin/env node
import { run } from "./run.js";

// Exiting outright keeps a socket or a name lookup that hangs from holding up a command that has finished.
process.exit(await run(process.argv.slice(2)));
