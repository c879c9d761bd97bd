// What an empty answer shows: a way to the data, which often lies at another time.

import { type Census, dataOf, type QueryData } from "../base/api";
import { button, div, element, fill, messageOf, notice } from "../base/dom";
import { MINUTE, SECOND } from "../base/format";
import { firstSelector } from "../base/promql";
import { clampSpan, navigate, type Span } from "../base/state";
import { gridOf, gridParameters } from "./grid";

/** Narrows `span` to the steps in which `selector` has samples. */
async function narrow(selector: string, span: Span): Promise<Span | undefined> {
  const grid = gridOf(span);
  const { step } = grid;
  const data = await dataOf<QueryData>("query_range", {
    query: `count(last_over_time(${selector}[${step}ms]))`,
    ...gridParameters({ ...grid, end: grid.end + step }),
  });
  const points = (data.resultType === "matrix" && data.result[0]?.values) || [];
  const [first, last] = [points[0], points.at(-1)];
  return first && last && clampSpan({ from: first[0] * SECOND - step, to: last[0] * SECOND });
}

/** When the query's first selector has samples, or any series if it has no selector. */
export async function findData(query: string): Promise<Span | undefined> {
  const selector = firstSelector(query);
  const { headStats } = await dataOf<Census>("status/tsdb", { "match[]": selector, limit: 1 });
  if (headStats.numSeries === 0) return undefined;
  const all = clampSpan({ from: headStats.minTime - 1, to: headStats.maxTime + 1 });
  // A second pass sharpens the ends, as the first may have steps of weeks.
  const rough = selector && (await narrow(selector, all));
  const { from, to } = (selector && rough && (await narrow(selector, rough))) || all;
  return clampSpan({ from: Math.min(from, to - MINUTE), to });
}

export function noData(query: string): HTMLElement {
  const selector = firstSelector(query);
  const outcome = div("");
  const find = async () => {
    const range = await findData(query);
    if (range) navigate({ view: "graph", range, step: undefined });
    fill(outcome, !range && notice("info", `No series matches ${selector} at any time.`));
  };
  const fail = (error: unknown) => fill(outcome, notice("error", messageOf(error)));
  const findButton = button("Find its data", () => void find().catch(fail), {
    className: "primary",
  });
  return div(
    "placeholder",
    element("h2", {}, "No data at this time"),
    selector && div("actions", findButton),
    outcome,
  );
}
