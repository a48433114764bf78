import { join } from "node:path";
import { SettingsFile } from "./settings-file.js";

export interface Registration {
  client: string;
  /** Null for the user's own settings. */
  project: string | null;
  /** For each entry, how much of its container was there before: see `SettingsFile.depthOf`. */
  depths: number[];
}

/** What setup has registered for a home, so that `doctor` finds it and `--remove` takes out only what was added. */
export class Registrations {
  private readonly file: SettingsFile;

  constructor(home: string) {
    this.file = new SettingsFile(join(home, "clients.json"));
  }

  all(): Registration[] {
    return (this.file.get(["registered"]) ?? []) as Registration[];
  }

  find(client: string, project: string | null): Registration | undefined {
    return this.all().find((registration) => registration.client === client && registration.project === project);
  }

  add(registration: Registration): void {
    this.save([...this.all(), registration]);
  }

  drop(registration: Registration): void {
    this.save(this.all().filter((other) => other !== registration));
  }

  private save(registered: Registration[]): void {
    this.file.set(["version"], 1);
    this.file.set(["registered"], registered);
    this.file.save();
  }
}
