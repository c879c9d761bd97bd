// The graph's two axes.

import type uPlot from "uplot";

import { DAY, formatTime, formatValue, MINUTE, SECOND } from "../base/format";

const FONT = "12px system-ui, sans-serif";
const CHARACTER_WIDTH = 7.5;

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** Gives each tick its finest unit, and below that the coarser ones wherever they change. */
function timeLabels(ticks: number[], step: number, utc: boolean): string[] {
  const partsOf = (tick: number): [fine: string, coarse: string] => {
    const [year = "", month, day, time = ""] = formatTime(tick, utc).split(/[- ]/);
    const monthName = MONTHS[Number(month) - 1] ?? "";
    if (step >= 365 * DAY) return [year, ""];
    if (step >= 28 * DAY) return [monthName, year];
    const date = `${monthName} ${Number(day)}`;
    if (step >= DAY) return [date, year];
    return [time.slice(0, step >= MINUTE ? 5 : step >= SECOND ? 8 : 12), date];
  };
  return ticks
    .map(partsOf)
    .map(([fine, coarse], i, all) => (coarse === all[i - 1]?.[1] ? fine : `${fine}\n${coarse}`));
}

/** With as few digits as tell the ticks apart. */
function valueLabels(ticks: number[], step: number): string[] {
  const largest = Math.max(step, ...ticks.map(Math.abs));
  const digits = Math.min(Math.ceil(Math.log10(largest / step)) + 2, 17);
  return ticks.map((tick) => formatValue(tick, digits));
}

// uPlot's own steps end at 1e-32 and 1e32.
const VALUE_STEPS = Array.from({ length: 616 }, (_, i) => i - 308).flatMap((power) =>
  [1, 2, 5].map((digit) => Number(`${digit}e${power}`)),
);

function valueTicks(min: number, max: number, count: number): number[] {
  const step = VALUE_STEPS.find((round) => round >= max / count - min / count) ?? max;
  const first = Math.ceil(min / step);
  return Array.from({ length: Math.floor(max / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** Leaves out NaN, and values so large that the distance between two might not be finite. */
export function fitsAxis(value: number | null | undefined): value is number {
  return Math.abs(value ?? NaN) <= 1e307;
}

/** Leaves room around the values, and around a flat line. Stays at zero if they do not cross it. */
export function valueRange(min: number | null, max: number | null): [number, number] {
  if (min === null || max === null) return [0, 1];
  const size = Math.max(Math.abs(min), Math.abs(max));
  const isFlat = max - min <= size * 1e-13;
  const room = Math.max(isFlat ? size / 10 || 1 : max / 20 - min / 20, 1e-300);
  return [min >= 0 ? Math.max(min - room, 0) : min - room, max + room];
}

/** The axes take their colours from the text and the border of `styled`. */
export function axesOf(styled: Element, utc: boolean): uPlot.Axis[] {
  const style = getComputedStyle(styled);
  const both: uPlot.Axis = {
    font: FONT,
    stroke: () => style.color,
    grid: { stroke: () => style.borderTopColor, width: 1 },
    ticks: { show: false },
  };
  return [
    {
      ...both,
      space: 76,
      size: 44,
      values: (_plot, ticks, _axis, _space, step) => timeLabels(ticks, step, utc),
    },
    {
      ...both,
      incrs: (_plot, _axis, min, max) => [max - min],
      splits: (_plot, _axis, min, max) => valueTicks(min, max, 9),
      values: (_plot, ticks) => valueLabels(ticks, (ticks[1] ?? 1) - (ticks[0] ?? 0)),
      size: (_plot, labels: string[] | null) =>
        20 + CHARACTER_WIDTH * Math.max(2, ...(labels ?? []).map((label) => label.length)),
    },
  ];
}
