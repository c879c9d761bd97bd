// The controls for the range of time and its step.

import { button, div, element, setPressed, span } from "../base/dom";
import { formatDuration, formatTime, parseDuration, parseTime } from "../base/format";
import { iconButton } from "../base/icons";
import { clampSpan, currentState, navigate, spanOf, type State } from "../base/state";
import { gridOf } from "./grid";

const PRESETS = ["15m", "1h", "6h", "1d", "7d", "30d", "1y"];

/** Moves each end by a multiple of the range's length. */
function stretch(fromBy: number, toBy: number): void {
  const { from, to } = spanOf(currentState().range);
  const length = to - from;
  navigate({ range: clampSpan({ from: from + fromBy * length, to: to + toBy * length }) });
}

function zoomOut(): void {
  const { range } = currentState();
  if (typeof range === "number") navigate({ range: 2 * range });
  else stretch(-0.5, 0.5);
}

/** The keys that move the graph while it has the focus. */
export const TIME_KEYS: Record<string, (() => void) | undefined> = {
  ArrowLeft: () => stretch(-0.5, -0.5),
  ArrowRight: () => stretch(0.5, 0.5),
  "+": () => stretch(0.25, -0.25),
  "-": zoomOut,
};

/** A text box. `accept` takes its text, and returns what is wrong with it, if anything. */
function field(label: string, accept: (text: string) => string | undefined): HTMLInputElement {
  const input = element("input", { ariaLabel: label, title: label, spellcheck: false });
  input.oninput = () => input.setCustomValidity("");
  input.onchange = () => {
    input.setCustomValidity(accept(input.value.trim()) ?? "");
    input.reportValidity();
  };
  return input;
}

export class TimeBar {
  private readonly presets = PRESETS.map((text) =>
    button(text, () => navigate({ range: parseDuration(text), step: undefined })),
  );
  private readonly from = field("From", (text) => this.setEnd("from", text));
  private readonly to = field("To", (text) => this.setEnd("to", text));
  private readonly step = field("Step", (text) => {
    const step = parseDuration(text);
    if (text && !step) return "Write a duration such as 30s or 1h, or nothing to suit the range.";
    navigate({ step });
    return undefined;
  });
  private readonly utc = button("UTC", () => navigate({ utc: !currentState().utc }), {
    title: "Show times in UTC",
  });
  private readonly live = button("Live", () => this.switchLive(), {
    title: "Keep up with new data",
  });
  readonly groups: HTMLElement[];

  constructor(showAll: () => void) {
    this.step.className = "step";
    this.groups = [
      div("group presets", ...this.presets, button("All", showAll, { title: "All of its data" })),
      div(
        "group range",
        iconButton("earlier", "Earlier", () => stretch(-0.5, -0.5)),
        this.from,
        span("dash", "–"),
        this.to,
        iconButton("later", "Later", () => stretch(0.5, 0.5)),
      ),
      div("group", iconButton("zoomOut", "Zoom out", zoomOut), this.step, this.utc, this.live),
    ];
  }

  show({ range, step, utc, live }: State): void {
    for (const preset of this.presets) {
      setPressed(preset, parseDuration(preset.textContent) === range);
    }
    setPressed(this.utc, utc);
    setPressed(this.live, live && typeof range === "number");
    const ends = spanOf(range);
    // Milliseconds matter only in a short range.
    const time = (ms: number) => formatTime(ms, utc).slice(0, ends.to - ends.from < 1e4 ? 23 : 19);
    this.step.placeholder = `step ${formatDuration(gridOf(ends).step)}`;
    for (const [input, text] of [
      [this.from, time(ends.from)],
      [this.to, time(ends.to)],
      [this.step, step ? formatDuration(step) : ""],
    ] as const) {
      input.value = text;
      input.setCustomValidity("");
    }
  }

  /** Whether the user may be typing in it. */
  get inUse(): boolean {
    return [this.from, this.to, this.step].some((input) => input === document.activeElement);
  }

  private switchLive(): void {
    const { range, live } = currentState();
    if (typeof range === "number") navigate({ live: !live });
    else navigate({ live: true, range: range.to - range.from });
  }

  /** If the ends would cross, the other one moves along and the length stays. */
  private setEnd(end: "from" | "to", text: string): string | undefined {
    const { range, utc } = currentState();
    const time = parseTime(text, utc);
    if (time === undefined) return "Write a time such as 2024-05-01 or 2024-05-01 12:30.";
    const old = spanOf(range);
    const length = old.to - old.from;
    const ends = { ...old, [end]: time };
    if (ends.from >= ends.to && end === "from") ends.to = time + length;
    if (ends.from >= ends.to) ends.from = time - length;
    navigate({ range: clampSpan(ends) });
    return undefined;
  }
}
