import type { JSX } from "preact";
import { useState } from "preact/hooks";

export interface Seen {
  /** The version that the reader has had on screen. */
  version: string | undefined;
  isOutdated: boolean;
  notice: JSX.Element | false;
}

/** The page updates by itself, so a choice must wait until the reader has noticed that what it is about has changed. */
export function useSeen(current: string | undefined, first = current): Seen {
  const [version, setVersion] = useState(first);
  const isOutdated = version !== current;
  const notice = isOutdated && (
    <p class="notice warn" role="alert">
      This has changed since you opened it. Read what it says now.{" "}
      <button type="button" onClick={() => setVersion(current)}>
        I have read it
      </button>
    </p>
  );
  return { version, isOutdated, notice };
}
