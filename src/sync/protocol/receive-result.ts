import type { FleetmemError } from "../../errors.js";
import type { FrameId } from "../../names.js";

/** What became of one workspace's part of a message. */
export interface ReceiveResult {
  /** How many frames were new. */
  stored: number;
  /** How many missing bodies were filled in, or turned out to have expired. */
  filled: number;
  /** Frames that came as ids and are not here. The cursor has stopped before the first. */
  lacks: FrameId[];
  /** A frame failed its hash, signature or grant. The cursor has stopped before it. */
  fault?: FleetmemError | undefined;
}
