import { setTimeout as pause } from "node:timers/promises";
import type { Parcel } from "../../src/log/frame.js";
import type { Edge } from "./edge.js";

export const framesOf = (edge: Edge, count: number): Parcel[] => Array.from({ length: count }, () => edge.compose());

/** Times each frame from when it is due to be sent until each other edge of its workspace has it. */
export class Deliveries {
  readonly delaysMs: number[] = [];
  private readonly sentAt = new Map<string, number>();
  private expected = 0;
  private onComplete: () => void = () => {};

  constructor(private readonly edges: readonly Edge[]) {
    for (const edge of edges) {
      edge.onFrame = (id) => {
        const sentAt = this.sentAt.get(id);
        if (sentAt !== undefined && this.delaysMs.push(performance.now() - sentAt) === this.expected) this.onComplete();
      };
    }
  }

  send(edge: Edge, parcels: Parcel[], dueAt = performance.now()): Promise<void> {
    for (const { frame } of parcels) this.sentAt.set(frame.id, dueAt);
    this.expected += parcels.length * (this.edges.filter(({ workspace }) => workspace === edge.workspace).length - 1);
    return edge.sync(parcels);
  }

  complete(): Promise<void> {
    return new Promise((resolve) => {
      this.onComplete = resolve;
      if (this.delaysMs.length === this.expected) resolve();
    });
  }
}

/** Random edges make `rate` writes a second between them. It ends when every write has been delivered. */
export async function steadyDelays(edges: readonly Edge[], rate: number, seconds: number): Promise<number[]> {
  const deliveries = new Deliveries(edges);
  const sends: Promise<void>[] = [];
  const startedAt = performance.now();
  for (let n = 0; n < rate * seconds; n++) {
    const dueAt = startedAt + (n * 1000) / rate;
    await pause(dueAt - performance.now());
    const edge = edges[Math.floor(Math.random() * edges.length)] as Edge;
    sends.push(deliveries.send(edge, framesOf(edge, 1), dueAt));
  }
  await Promise.all([...sends, deliveries.complete()]);
  return deliveries.delaysMs;
}
