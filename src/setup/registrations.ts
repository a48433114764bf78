import { join } from "node:path";
import { SettingsFile } from "./settings-file.js";

export interface Registration {
  client: string;
  /** Null for the user's own settings. */
  project: string | null;
  /** For each entry, by file and container, how much of that was there before: see `SettingsFile.depthOf`. */
  made?: Record<string, number>;
  /** The same as release 1 noted it, for its server and its hook. */
  depths: number[];
  /** What `setup` was given, less the project. */
  args?: string[];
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

  put(registration: Registration): void {
    const old = this.find(registration.client, registration.project);
    this.save(old ? this.all().map((other) => (other === old ? registration : other)) : [...this.all(), registration]);
  }

  drop(client: string, project: string | null): void {
    const old = this.find(client, project);
    this.save(this.all().filter((other) => other !== old));
  }

  private save(registered: Registration[]): void {
    this.file.set(["version"], 1);
    this.file.set(["registered"], registered);
    this.file.save();
  }
}
