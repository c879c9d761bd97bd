// A range query's answer, laid out for the graph and its legend.

import { type QueryData } from "../base/api";
import { parseValue, SECOND } from "../base/format";
import { type Labels, spellSeries } from "../base/promql";
import { type Grid } from "./grid";

// These stand apart on both a light and a dark ground.
const COLORS =
  "#14a394 #ee8a2b #4c86ea #e2547a #9a6be0 #7aab2c #d3a912 #2aaed6 #b9724a #8593a6".split(" ");
const GOLDEN_ANGLE = 137.508;

export interface Line {
  name: string;
  labels: Labels;
  color: string;
  /** One for each time, or null where the series has none. They may be NaN or infinite. */
  values: (number | null)[];
  last: number;
  min: number;
  mean: number;
  max: number;
}

export interface Lines {
  times: number[];
  lines: Line[];
}

function summarize(values: Line["values"]): Pick<Line, "last" | "min" | "mean" | "max"> {
  const present = values.filter((value) => value !== null);
  const numbers = present.filter((value) => !isNaN(value));
  const last = present.at(-1) ?? NaN;
  if (numbers.length === 0) return { last, min: NaN, mean: NaN, max: NaN };
  const mean = numbers.reduce((sum, value) => sum + value / numbers.length, 0);
  return { last, min: Math.min(...numbers), mean, max: Math.max(...numbers) };
}

export function linesOf(data: QueryData, { start, end, step }: Grid): Lines {
  const times = Array.from({ length: (end - start) / step + 1 }, (_, i) => start + i * step);
  const series = data.resultType === "matrix" ? data.result : [];
  const lines = series.map(({ metric, values: floats = [], histograms = [] }, index) => {
    const values: Line["values"] = times.map(() => null);
    const counts = histograms.map(([seconds, { count }]) => [seconds, count] as const);
    for (const [seconds, text] of [...floats, ...counts]) {
      values[Math.round((seconds * SECOND - start) / step)] = parseValue(text);
    }
    const color = COLORS[index] ?? `hsl(${(index * GOLDEN_ANGLE) % 360} 58% 54%)`;
    const named = { ...metric, __name__: `histogram_count(${metric.__name__ ?? ""})` };
    const labels = counts.length > 0 ? named : metric;
    return { name: spellSeries(metric), labels, color, values, ...summarize(values) };
  });
  return { times, lines };
}
