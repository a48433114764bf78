// Every feature and workflow. A line here registers its kinds, and gives its operations to the library and to HTTP.

export { default as changes } from "./features/changes/feature.js";
export { default as decisions } from "./features/decisions/feature.js";
export { default as documents } from "./features/documents/feature.js";
export { default as episodes } from "./features/episodes/feature.js";
export { default as fleet } from "./features/fleet/feature.js";
export { default as guard } from "./features/guard/feature.js";
export { default as maintenance } from "./features/maintenance/feature.js";
export { default as memory } from "./features/memory/feature.js";
export { default as messages } from "./features/messages/feature.js";
export { default as recall } from "./features/recall/feature.js";
export { default as tasks } from "./features/tasks/feature.js";
export { default as vaults } from "./features/vaults/feature.js";
export { default as workspaces } from "./features/workspaces/feature.js";
export { default as config } from "./workflows/config/feature.js";
export { default as coordination } from "./workflows/coordination/feature.js";
export { default as curation } from "./workflows/curation/feature.js";
export { default as doctor } from "./workflows/doctor/feature.js";
export { default as preflight } from "./workflows/preflight/feature.js";
export { default as status } from "./workflows/status/feature.js";
export { default as transfer } from "./workflows/transfer/feature.js";
export { default as writeBack } from "./workflows/write-back/feature.js";
