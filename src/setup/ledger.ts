import { join } from "node:path";
import { SettingsFile } from "./settings-file.js";

export interface Noted {
  client: string;
  /** Null for the user's own settings. */
  project: string | null;
  /** For each entry, how much of its container was there before: see `SettingsFile.depthOf`. */
  depths: number[];
}

/** What setup has registered for a home, so that `doctor` finds it and `--remove` takes out only what was added. */
export class Ledger {
  private readonly file: SettingsFile;

  constructor(home: string) {
    this.file = new SettingsFile(join(home, "clients.json"));
  }

  all(): Noted[] {
    return (this.file.get(["registered"]) ?? []) as Noted[];
  }

  find(client: string, project: string | null): Noted | undefined {
    return this.all().find((noted) => noted.client === client && noted.project === project);
  }

  add(noted: Noted): void {
    this.save([...this.all(), noted]);
  }

  drop(noted: Noted): void {
    this.save(this.all().filter((other) => other !== noted));
  }

  private save(registered: Noted[]): void {
    this.file.set(["version"], 1);
    this.file.set(["registered"], registered);
    this.file.save();
  }
}
