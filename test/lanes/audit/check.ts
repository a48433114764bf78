import { auditShipped } from "./audit.js";

const { passed, text } = await auditShipped(process.cwd());
console.log(text);
process.exitCode = passed ? 0 : 1;
