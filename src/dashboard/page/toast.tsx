import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useAction } from "./loading.js";
import { Failure } from "./parts/notices.js";
import type { ViewProps } from "./view.js";
import { visible } from "./wording.js";

const TOAST_MS = 5000;

interface Toast extends Pick<ViewProps, "wrote" | "undo"> {
  /** Counts this page's writes. */
  writes: number;
  element: JSX.Element;
}

/** Says what the last write did. One that can be undone stays until it is dismissed, or until the next. */
export function useToast(onWrite: () => void): Toast {
  const [last, setLast] = useState<{ message: string; writes: number; back?: (() => Promise<unknown>) | undefined }>({
    message: "",
    writes: 0,
  });
  const { message, writes, back } = last;
  const action = useAction();
  const dismiss = (): void => setLast(({ writes }) => ({ message: "", writes }));
  useEffect(() => {
    const timer = back ? undefined : setTimeout(dismiss, TOAST_MS);
    return () => clearTimeout(timer);
  }, [writes]);
  const wrote: ViewProps["wrote"] = (message, back) => {
    setLast(({ writes }) => ({ message, back, writes: writes + 1 }));
    action.reset();
    onWrite();
  };
  const undo =
    back && (() => action.run(() => back().then((said) => wrote(typeof said === "string" ? said : "Undone."))));
  const element = (
    <div role="status">
      {message && (
        <div class="toast">
          <span>{action.isBusy ? "Undoing…" : visible(message)}</span>
          {undo && (
            <>
              <button type="button" disabled={action.isBusy} onClick={undo}>
                Undo
              </button>
              <button type="button" onClick={dismiss}>
                Dismiss
              </button>
            </>
          )}
          <Failure error={action.error} />
        </div>
      )}
    </div>
  );
  return { wrote, undo, writes, element };
}
