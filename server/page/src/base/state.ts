// All that the page shows. It lives in the URL's fragment, so every link and the Back button work.

import { formatDuration, HOUR, parseDuration, parseTime } from "./format";

/** Milliseconds since 1970. */
export interface Span {
  from: number;
  to: number;
}

export interface State {
  view: "graph" | "table" | "storage";
  query: string;
  /** A number is that many milliseconds up to now. */
  range: Span | number;
  /** In milliseconds; undefined to suit the range. */
  step: number | undefined;
  utc: boolean;
  live: boolean;
  /** The series to draw, or none for all. */
  only: string[];
}

// The database's times are nanoseconds in 64 bits.
const LAST_TIME = 9_223_372_036_000;

export function clampSpan({ from, to }: Span): Span {
  const first = Math.min(Math.max(Math.round(from), -LAST_TIME), LAST_TIME - 1);
  return { from: first, to: Math.min(Math.max(Math.round(to), first + 1), LAST_TIME) };
}

export function spanOf(range: State["range"]): Span {
  const now = Date.now();
  return clampSpan(typeof range === "number" ? { from: now - range, to: now } : range);
}

/** What a damaged link leaves unclear takes its default. */
export function currentState(): State {
  const link = new URLSearchParams(location.hash.slice(1));
  const text = (name: string) => link.get(name) ?? "";
  const view = text("view");
  const from = parseTime(text("from"), true) ?? NaN;
  const to = parseTime(text("to"), true) ?? NaN;
  return {
    view: view === "table" || view === "storage" ? view : "graph",
    query: text("q"),
    range: from < to ? { from, to } : (parseDuration(text("range")) ?? HOUR),
    step: parseDuration(text("step")),
    utc: link.has("utc"),
    live: link.has("live"),
    only: link.getAll("only"),
  };
}

/** A link to the current state with some changes. */
export function linkTo(changes: Partial<State>): string {
  const { view, query, range, step, utc, live, only } = { ...currentState(), ...changes };
  const link = new URLSearchParams();
  if (view !== "graph") link.set("view", view);
  if (query) link.set("q", query);
  if (typeof range !== "number") {
    link.set("from", new Date(range.from).toISOString());
    link.set("to", new Date(range.to).toISOString());
  } else if (range !== HOUR) {
    link.set("range", formatDuration(range));
  }
  if (step) link.set("step", formatDuration(step));
  if (utc) link.set("utc", "1");
  if (live) link.set("live", "1");
  for (const series of only) link.append("only", series);
  return `#${link}`;
}

const changes = new EventTarget();

export function navigate(change: Partial<State>): void {
  const link = linkTo(change);
  if (link !== linkTo({})) history.pushState(null, "", link);
  changes.dispatchEvent(new Event("change"));
}

/** Calls `show` now, and whenever the state is set or the user follows a link or goes back. */
export function followState(show: (state: State) => void): void {
  const update = () => show(currentState());
  changes.addEventListener("change", update);
  addEventListener("hashchange", update);
  update();
}
