import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { SIGNED_OUT, savedSession, signIn } from "./api.js";
import { Command, Failure } from "./parts/notices.js";
import { Shell } from "./shell.js";

function SignedOut({ error }: { error: unknown }): JSX.Element {
  return (
    <main class="door">
      <div class="card">
        <img src="dashboard/icon.svg" alt="" width="40" height="40" />
        <h1>Sign in to fleetmem</h1>
        <Failure error={error} />
        <p class="muted">Run this on the machine that serves this page. It gives you a link that works once.</p>
        <Command text="fleetmem dashboard" />
      </div>
    </main>
  );
}

function App(): JSX.Element | null {
  const [state, setState] = useState<{ error?: unknown }>();
  useEffect(() => {
    const show = (error?: unknown): void => setState({ error });
    const enter = (): boolean => {
      const code = /^#sign-in=([\w-]+)/.exec(location.hash)?.[1];
      if (!code) return false;
      history.replaceState(null, "", "#/fleet");
      signIn(code).then(() => show(), show);
      return true;
    };
    if (!enter()) show();
    addEventListener("hashchange", enter);
    for (const name of [SIGNED_OUT, "storage"]) addEventListener(name, () => show());
  }, []);
  if (!state) return null;
  const session = savedSession();
  return session ? (
    <Shell key={session.token} session={session} refusal={state.error} />
  ) : (
    <SignedOut error={state.error} />
  );
}

// The first click of two changes the page, and the second would press whichever button has taken that place.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target as Element).closest("button")) return;
    event.stopPropagation();
    event.preventDefault();
  },
  { capture: true },
);

render(<App />, document.body.appendChild(document.createElement("div")));
