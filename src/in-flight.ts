/** The calls that are under way, so that closing can wait for them. */
export class InFlight {
  private readonly calls = new Set<Promise<void>>();

  get size(): number {
    return this.calls.size;
  }

  /** Returns `call`, whose failure is still its caller's to handle. */
  track<Result>(call: Promise<Result>): Promise<Result> {
    const remove = (): void => void this.calls.delete(ended);
    const ended = call.then(remove, remove);
    this.calls.add(ended);
    return call;
  }

  /** Waits for the calls that are under way now, and not for later ones. Never rejects. */
  async finished(): Promise<void> {
    await Promise.all(this.calls);
  }
}
