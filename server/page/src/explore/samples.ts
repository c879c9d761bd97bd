// An instant query's answer as a table, with every digit of its values.

import { type HistogramPoint, type Point, type QueryData } from "../base/api";
import { formatTime, parseValue, SECOND } from "../base/format";
import { type Labels } from "../base/promql";
import { type Column } from "../base/table";

export interface Sample {
  labels: Labels;
  point: Point;
}

/** A histogram shows as its totals. */
function samplesOfSeries(labels: Labels, floats: Point[], histograms: HistogramPoint[]): Sample[] {
  const totals = histograms.map(([time, { count, sum }]): Point => [
    time,
    `count ${count} sum ${sum}`,
  ]);
  return [...floats, ...totals].sort((a, b) => a[0] - b[0]).map((point) => ({ labels, point }));
}

export function samplesOf(data: QueryData): Sample[] {
  switch (data.resultType) {
    case "matrix":
      return data.result.flatMap(({ metric, values = [], histograms = [] }) =>
        samplesOfSeries(metric, values, histograms),
      );
    case "vector":
      return data.result.flatMap(({ metric, value, histogram }) =>
        samplesOfSeries(metric, value ? [value] : [], histogram ? [histogram] : []),
      );
    default:
      return [{ labels: {}, point: data.result }];
  }
}

export function sampleColumns(data: QueryData, utc: boolean): Column<Sample>[] {
  const series = data.resultType === "matrix" || data.resultType === "vector" ? data.result : [];
  const names = new Set(series.flatMap(({ metric }) => Object.keys(metric)));
  const ordered = [...(names.delete("__name__") ? ["__name__"] : []), ...[...names].sort()];
  const columns = ordered.map((name): Column<Sample> => {
    const text = ({ labels }: Sample) => (Object.hasOwn(labels, name) && labels[name]) || "";
    return { title: name === "__name__" ? "Metric" : name, cell: text, sortKey: text };
  });
  if (data.resultType === "matrix") {
    columns.push({
      title: "Time",
      className: "time",
      cell: ({ point }) => formatTime(Math.round(point[0] * SECOND), utc),
      sortKey: ({ point }) => point[0],
    });
  }
  columns.push({
    title: "Value",
    className: "number",
    cell: ({ point }) => point[1],
    sortKey: ({ point }) => parseValue(point[1]),
  });
  return columns;
}
