// Lists the metrics, and for the chosen one its labels. Clicks there write the query.

import { dataOf, labelNames, labelValues, type Metadata } from "../base/api";
import {
  button,
  div,
  element,
  fill,
  messageOf,
  notice,
  setPressed,
  span,
  walkWithArrows,
} from "../base/dom";
import { formatCount } from "../base/format";
import { equalities, spellSelector } from "../base/promql";

// Searching is quicker than scrolling through more, and the editor completes all values.
const MAX_NAMES = 300;
const MAX_LABELS = 30;
const MAX_VALUES = 20;

interface Choice {
  metric: string;
  asRate: boolean;
  filters: Map<string, string>;
  details: HTMLElement;
}

export class MetricBrowser {
  private readonly count = span("muted");
  private readonly search = element("input", {
    type: "search",
    placeholder: "Search",
    ariaLabel: "Search metrics",
    spellcheck: false,
    oninput: () => this.render(),
    onkeydown: ({ key }) => key !== "Enter" || this.list.querySelector("button")?.click(),
  });
  private readonly list = element("ul");
  readonly root = element(
    "details",
    { className: "metrics card" },
    element("summary", {}, "Metrics ", this.count),
    this.search,
    this.list,
  );
  private names: string[] = [];
  private choice?: Choice;

  constructor(private readonly pick: (query: string) => void) {
    walkWithArrows(this.root);
    // As in styles/explore.css, where it then sits beside the graph and not above it.
    const isWide = matchMedia("(min-width: 900px)");
    isWide.onchange = () => (this.root.open = isWide.matches);
    this.root.open = isWide.matches;
  }

  show(names: string[]): void {
    if (names.length === this.names.length && names.every((n, i) => n === this.names[i])) return;
    this.names = names;
    this.count.textContent = formatCount(names.length);
    this.render();
  }

  private render(): void {
    const words = this.search.value.toLowerCase().split(/\s+/);
    const found = this.names.filter((name) => words.every((w) => name.toLowerCase().includes(w)));
    const rest = found.length - MAX_NAMES;
    const remark = (text: string) => element("li", { className: "remark" }, text);
    fill(
      this.list,
      ...found.slice(0, MAX_NAMES).map((name) => this.item(name)),
      rest > 0 && remark(`Search to see the other ${formatCount(rest)}.`),
      found.length === 0 && remark("No name has that."),
    );
  }

  private item(metric: string): HTMLElement {
    const details = this.choice?.metric === metric && this.choice.details;
    const ariaExpanded = String(Boolean(details));
    const name = button(metric, () => this.choose(metric), { tabIndex: -1, ariaExpanded });
    return element("li", {}, name, details);
  }

  private choose(metric: string): void {
    const choice = { metric, asRate: false, filters: new Map(), details: div("details") };
    this.choice = this.choice?.metric === metric ? undefined : choice;
    this.render();
    const buttons = [...this.list.querySelectorAll<HTMLElement>("li > button")];
    buttons.find((name) => name.textContent === metric)?.focus();
    if (!this.choice) return;
    this.open(choice).catch((error: unknown) =>
      fill(choice.details, notice("error", messageOf(error))),
    );
  }

  private async open(choice: Choice): Promise<void> {
    const { metric } = choice;
    const [about] = Object.values(await dataOf<Metadata>("metadata", { metric })).flat();
    if (this.choice !== choice) return;
    // Telegraf's mem_total is no counter, and without metadata the name alone cannot tell.
    choice.asRate = about?.type === "counter";
    this.pickChoice(choice);
    const names = (await labelNames(spellSelector(metric))).filter((name) => name !== "__name__");
    const labels = await Promise.all(names.slice(0, MAX_LABELS).map((n) => this.label(choice, n)));
    const rate = button("Show its rate", () => {
      choice.asRate = !choice.asRate;
      setPressed(rate, choice.asRate);
      this.pickChoice(choice);
    });
    Object.assign(rate, { className: "chip", tabIndex: -1 });
    setPressed(rate, choice.asRate);
    fill(
      choice.details,
      about?.help && element("p", {}, about.help),
      ...labels,
      div("label", rate),
    );
  }

  private async label(choice: Choice, name: string): Promise<HTMLElement> {
    const values = await labelValues(name, spellSelector(choice.metric), MAX_VALUES + 1);
    const { filters } = choice;
    const chips = values.slice(0, MAX_VALUES).map((value) => {
      const toggle = () => {
        if (filters.get(name) === value) filters.delete(name);
        else filters.set(name, value);
        chips.forEach((chip, i) => setPressed(chip, filters.get(name) === values[i]));
        this.pickChoice(choice);
      };
      return button(value, toggle, { className: "chip", tabIndex: -1, ariaPressed: "false" });
    });
    const more = values.length > MAX_VALUES && span("muted", "and more");
    return div("label", span("key", name), ...chips, more);
  }

  private pickChoice({ metric, asRate, filters }: Choice): void {
    const selector = spellSelector(metric, equalities(filters));
    this.pick(asRate ? `rate(${selector}[5m])` : selector);
  }
}
