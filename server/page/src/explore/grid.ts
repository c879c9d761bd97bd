// The times at which a graph is evaluated.

import { DAY, formatDuration, MINUTE, parseDuration, SECOND } from "../base/format";
import { firstSelector } from "../base/promql";
import { type Span } from "../base/state";

// It does not follow the window's width, so that a link gives everyone the same answer.
const MAX_STEPS = 500;
const ROUND_STEPS = "1ms 2ms 5ms 10ms 20ms 50ms 100ms 200ms 500ms 1s 2s 5s 10s 15s 30s"
  .concat(" 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h")
  .split(" ")
  .map((text) => parseDuration(text) ?? 0);
// With steps this fine a graph runs on to the next one, so a sample shows as soon as it is written.
const MAX_LEAD_MS = 10 * SECOND;

// How far a selector looks back, unless a policy says otherwise.
const LOOKBACK_MS = 5 * MINUTE;

/** In milliseconds. */
export interface Grid {
  start: number;
  end: number;
  step: number;
}

/** The times are multiples of the step: there tiers are exact, and aggregates are stored. */
export function gridOf({ from, to }: Span, chosenStep?: number): Grid {
  const least = (to - from) / MAX_STEPS;
  const step =
    chosenStep ?? ROUND_STEPS.find((round) => round >= least) ?? Math.ceil(least / DAY) * DAY;
  const end = (step <= MAX_LEAD_MS ? Math.ceil(to / step) : Math.floor(to / step)) * step;
  return { start: Math.floor(from / step) * step, end, step };
}

export function gridParameters({ start, end, step }: Grid): Record<string, number | string> {
  return { start: start / SECOND, end: end / SECOND, step: `${step}ms` };
}

/** A sparse series would fall between coarse steps, so a bare selector is made to look there too. */
export function queryOnGrid(query: string, { step }: Grid): string {
  const selector = query.trim();
  if (step <= LOOKBACK_MS || selector !== firstSelector(selector)) return query;
  return `${selector} or last_over_time(${selector}[${formatDuration(step)}])`;
}
