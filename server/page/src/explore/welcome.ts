// What the page shows before there is a query, and before there is any data.

import { type Child, div, element } from "../base/dom";
import { needsToken } from "../base/token";

function way(title: string, command: string): Child[] {
  return [element("h3", {}, title), element("pre", { tabIndex: 0 }, command)];
}

export function emptyDatabase(): HTMLElement {
  const base = new URL(".", location.href).href.replace(/\/$/, "");
  // Browsers leave quotes in a path, and a shell must not see them.
  const url = base.replaceAll("'", "%27");
  const token = needsToken() ? ` -H "Authorization: Bearer $VARVE_TOKEN"` : "";
  return div(
    "welcome card",
    element("h1", {}, "This database is empty"),
    element("p", {}, "Nothing has to be created first. This page moves on when a point arrives."),
    ...way("Send a point", `curl '${url}/write'${token} --data-binary 'room,name=hall temp=21.5'`),
    ...way("Load a file of line protocol or CSV", `varve import --url '${url}' FILE`),
    ...way("From Telegraf", `[[outputs.influxdb]]\n  urls = ["${url}"]`),
    ...way("From Prometheus", `remote_write:\n  - url: ${url}/api/v1/write`),
    ...way("Or look around first, in generated data", "varve serve --demo --listen 127.0.0.1:8087"),
  );
}

export function noQuery(): HTMLElement {
  const hint = (key: string, text: string) => element("li", {}, element("kbd", {}, key), text);
  return div(
    "placeholder",
    element("h2", {}, "Pick a metric, or type a query"),
    element(
      "ul",
      { className: "hints" },
      hint("Enter", "runs it"),
      hint("Ctrl Space", "completes"),
      hint("Shift Enter", "adds a line"),
      hint("/", "goes to the editor"),
    ),
  );
}
