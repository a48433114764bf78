// Opening the database is half of what a prompt's hook costs. An empty file tells it whether the home has ever had a
// message or a task, so that those who use neither do not pay for looking.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../store/home.js";

export const mailFlagIn = (home: Home): string => join(home.dir, "has-mail");

export function mayHaveMail(home: Home): boolean {
  return existsSync(mailFlagIn(home));
}
