import type { JSX } from "preact";
import { FleetView } from "./fleet/fleet.js";
import { ForgottenView } from "./memories/forgotten.js";
import { MemoriesView } from "./memories/memories.js";
import { ReviewView } from "./review/review.js";
import { StateView } from "./state/state.js";
import type { ViewProps } from "./view.js";
import { AuditView } from "./views/audit.js";
import { DecisionsView } from "./views/decisions.js";
import { LoopsView } from "./views/loops.js";
import { MessagesView } from "./views/messages.js";
import { SessionsView } from "./views/sessions.js";
import { TasksView } from "./views/tasks.js";

export interface Tab {
  name: string;
  title: string;
  View(props: ViewProps): JSX.Element;
  /** What to say while the node has no workspace, if the view needs one. */
  needs?: string;
}

export const TABS: [Tab, ...Tab[]] = [
  { name: "fleet", title: "Fleet", View: FleetView },
  { name: "memories", title: "Memories", View: MemoriesView, needs: "What agents remember can be corrected here." },
  { name: "review", title: "Review", View: ReviewView, needs: "Duplicates and outdated facts are settled here." },
  { name: "forgotten", title: "Forgotten", View: ForgottenView, needs: "Forgotten memories are restored here." },
  { name: "sessions", title: "Sessions", View: SessionsView, needs: "Past sessions appear here." },
  { name: "state", title: "State", View: StateView, needs: "The documents that agents share appear here." },
  { name: "decisions", title: "Decisions", View: DecisionsView, needs: "Decisions appear here as a timeline." },
  { name: "tasks", title: "Tasks", View: TasksView, needs: "Tasks appear here, with their holders." },
  { name: "messages", title: "Messages", View: MessagesView, needs: "What agents tell each other appears here." },
  { name: "loops", title: "Open loops", View: LoopsView, needs: "Conflicts, proposals and owed replies gather here." },
  { name: "audit", title: "Audit", View: AuditView },
];
