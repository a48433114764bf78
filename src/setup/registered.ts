import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { messageOf } from "../errors.js";
import { locateHome } from "../store/home.js";
import { CLIENTS, type Client, serverFileOf } from "./clients.js";
import { registeredCommand } from "./entries.js";
import { Registrations } from "./registrations.js";
import { SettingsFile } from "./settings-file.js";

export interface Registered {
  client: string;
  file: string;
  /** Null if the file parses, and the command's program and script still exist. */
  problem: string | null;
}

function inspect(client: Client, file: string, isExpected: boolean): Registered[] {
  const found = (problem: string | null): Registered[] => [{ client: client.name, file, problem }];
  try {
    const command = registeredCommand(client, new SettingsFile(file));
    const gone = command?.slice(0, 2).find((word) => isAbsolute(word) && !existsSync(word));
    return command ? found(gone ? `${gone} no longer exists.` : null) : [];
  } catch (error) {
    return isExpected ? found(messageOf(error)) : [];
  }
}

/** The clients that start fleetmem: in the user's settings, in this folder, and in each project set up for this home. */
export function registeredClients(home: string | undefined): Registered[] {
  const registrations = new Registrations(locateHome(home).dir).all();
  return CLIENTS.flatMap((client) => {
    const expected = registrations
      .filter((one) => one.client === client.name)
      .map((one) => serverFileOf(client, one.project));
    const files = new Set([serverFileOf(client, null), serverFileOf(client, process.cwd()), ...expected]);
    return [...files].flatMap((file) => inspect(client, file, expected.includes(file)));
  });
}
