// Completes names and values from the server, spelled so that the query stays valid.

import { type Completion } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import {
  type CompleteStrategy,
  newCompleteStrategy,
  type PrometheusClient,
} from "@prometheus-io/codemirror-promql";
import { EqlRegex, Neq, NeqRegex } from "@prometheus-io/lezer-promql";

import { dataOf, labelNames, labelValues, type Metadata } from "../base/api";
import { SECOND } from "../base/format";
import { quote, spellLabelName, spellSelector } from "../base/promql";

// Long enough for typing one query, and short enough that new series soon appear.
const REMEMBER_MS = 15 * SECOND;
const MAX_VALUES = 10_000;
const OPERATORS: Record<number, string> = { [Neq]: "!=", [EqlRegex]: "=~", [NeqRegex]: "!~" };

// The library offers Prometheus's experimental functions and modifiers, which the server refuses.
const UNSUPPORTED = new Set(
  `double_exponential_smoothing end fill fill_left fill_right histogram_quantiles info limit_ratio
  limitk mad_over_time max_of min_of range sort_by_label sort_by_label_desc start start_timestamp
  step ts_of_first_over_time ts_of_last_over_time ts_of_max_over_time ts_of_min_over_time`.split(
    /\s+/,
  ),
);

function isSupported({ type, label }: Completion): boolean {
  return type === "constant" || type === "text" || !UNSUPPORTED.has(label);
}

const recent = new Map<string, Promise<unknown>>();

/** A look-up that fails only leaves less to offer. */
function remembered<T>(key: unknown[], fallback: T, load: () => Promise<T>): Promise<T> {
  const text = JSON.stringify(key);
  if (!recent.has(text)) {
    recent.set(
      text,
      load().catch(() => fallback),
    );
    setTimeout(() => recent.delete(text), REMEMBER_MS);
  }
  return recent.get(text) as Promise<T>;
}

function values(label: string, selector?: string): Promise<string[]> {
  return remembered([label, selector], [], () => labelValues(label, selector, MAX_VALUES));
}

const client: PrometheusClient = {
  metricNames: () => remembered(["metrics"], [], () => labelValues("__name__")),
  metricMetadata: () => remembered(["metadata"], {}, () => dataOf<Metadata>("metadata")),
  labelNames: (metric) =>
    remembered([{ metric }], [], () => labelNames(metric ? spellSelector(metric) : undefined)),
  labelValues(label, metric = "", matchers = []) {
    // The editor gives values as they are typed, so those with escapes are left out.
    const others = matchers
      .filter(({ name, value }) => name && name !== label && /^[^\\]+$/.test(value))
      .map(({ name, type, value }) => ({ name, operator: OPERATORS[type] ?? "=", value }));
    const narrows = metric !== "" || others.some(({ operator }) => operator === "=");
    return values(label, narrows ? spellSelector(metric, others) : undefined);
  },
  series: () => Promise.resolve([]),
  flags: () => Promise.resolve({}),
};

const library = newCompleteStrategy({ remote: client });

/** The library's own strategy would insert a name such as `disk.io` bare. */
export const completeStrategy: CompleteStrategy = {
  async promQL(context) {
    const result = await library.promQL(context);
    if (!result) return null;
    const node = syntaxTree(context.state).resolveInner(context.pos, -1);
    const isIn = (...names: string[]) =>
      [node, node.parent].some((n) => names.includes(n?.name ?? ""));
    const spell = isIn("LabelName", "LabelMatchers", "GroupingLabels")
      ? spellLabelName
      : spellSelector;
    const respell = (option: Completion): Completion => {
      if (option.type !== "constant") return option;
      // What was typed so far starts with a quote, so the label that it is matched with must too.
      if (isIn("QuotedLabelName")) return { ...option, label: quote(option.label) };
      return { ...option, apply: spell(option.label) };
    };
    return { ...result, options: result.options.filter(isSupported).map(respell) };
  },
};
