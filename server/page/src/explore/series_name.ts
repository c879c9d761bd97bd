import { element, span } from "../base/dom";
import { type Line } from "./lines";

/** A line's colour, name and labels. */
export function seriesName({ color, labels: { __name__, ...labels } }: Line): HTMLElement {
  const pairs = Object.entries(labels).flatMap(([name, value]) => [
    " ",
    span("pair", span("key", `${name}=`), value),
  ]);
  return span(
    "series",
    element("i", { className: "swatch", style: { background: color } }),
    span("words", __name__ ?? (pairs.length === 0 && "{}"), ...pairs),
  );
}
