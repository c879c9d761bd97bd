// Spells names and labels as PromQL, whatever characters they hold, and finds them in a query.

import { parser } from "@prometheus-io/lezer-promql";

export type Labels = Record<string, string>;

export interface Matcher {
  name: string;
  operator: string;
  value: string;
}

/** Every escape that JSON writes means the same in PromQL. */
export function quote(text: string): string {
  return JSON.stringify(text);
}

// Alone, these would be read as a number or an operator.
const RESERVED = /^(inf|nan|atan2|bool|on|ignoring|group_left|group_right)$/i;

function isPlainMetricName(name: string): boolean {
  return /^[a-z_:][\w:]*$/i.test(name) && !RESERVED.test(name);
}

export function spellLabelName(name: string): string {
  return /^[a-z_]\w*$/i.test(name) ? name : quote(name);
}

export function spellSelector(metric: string, matchers: Matcher[] = []): string {
  const terms = matchers.map((m) => spellLabelName(m.name) + m.operator + quote(m.value));
  if (isPlainMetricName(metric)) return terms.length ? `${metric}{${terms.join(", ")}}` : metric;
  return `{${(metric ? [quote(metric), ...terms] : terms).join(", ")}}`;
}

export function equalities(labels: Iterable<[string, string]>): Matcher[] {
  return [...labels].map(([name, value]) => ({ name, operator: "=", value }));
}

export function spellSeries({ __name__ = "", ...labels }: Labels): string {
  return spellSelector(__name__, equalities(Object.entries(labels)));
}

export function firstSelector(query: string): string | undefined {
  for (const cursor = parser.parse(query).cursor(); cursor.next();) {
    if (cursor.name === "VectorSelector") return query.slice(cursor.from, cursor.to);
  }
  return undefined;
}
