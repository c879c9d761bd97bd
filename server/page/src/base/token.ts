// The token. It lasts as long as the browser's tab, and is never part of a link.

import { button, div, element, notice } from "./dom";

// Several servers may share one origin, under different prefixes.
const KEY = `varve-token ${location.pathname}`;

export const tokenChanges = new EventTarget();

let asking: Promise<boolean> | undefined;
let declined = false;

export function currentToken(): string {
  return sessionStorage.getItem(KEY) ?? "";
}

/** Resolves to whether there is another token to try than the `refused` one. */
export async function askForToken(refused: string): Promise<boolean> {
  if (currentToken() !== refused) return true;
  if (declined) return false;
  asking ??= prompt(refused !== "").finally(() => (asking = undefined));
  return asking;
}

/** Starts the page afresh, without the token and without all that was read with it. */
export function forgetToken(): void {
  sessionStorage.removeItem(KEY);
  location.reload();
}

export function needsToken(): boolean {
  return declined || currentToken() !== "";
}

function prompt(afterRefusal: boolean): Promise<boolean> {
  const input = element("input", {
    type: "password",
    ariaLabel: "Token",
    required: true,
    autocomplete: "off",
    // What a header can hold.
    pattern: "\\s*[!-~][ -~]*\\s*",
  });
  const dialog = element("dialog", { ariaLabel: "Sign in" });
  dialog.append(
    element(
      "form",
      { method: "dialog" },
      element("h2", {}, "This server needs a token"),
      element("p", {}, "Paste a secret that may read. It is kept until this tab closes."),
      afterRefusal && notice("error", "The server does not know that token."),
      input,
      div(
        "actions",
        button("Cancel", () => dialog.close()),
        element("button", { className: "primary", value: "given" }, "Sign in"),
      ),
    ),
  );
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      declined = dialog.returnValue !== "given";
      if (!declined) sessionStorage.setItem(KEY, input.value.trim());
      dialog.remove();
      tokenChanges.dispatchEvent(new Event("change"));
      resolve(!declined);
    };
  });
}
