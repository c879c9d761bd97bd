// Numbers, sizes and times as people read them.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = { y: 365 * DAY, w: 7 * DAY, d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 };
const DURATION = new RegExp(
  `^${Object.keys(UNITS)
    .map((unit) => `(?:(\\d+)${unit})?`)
    .join("")}$`,
);

/** The milliseconds of a PromQL duration, if it is one and above zero. */
export function parseDuration(text: string): number | undefined {
  const counts = DURATION.exec(text)?.slice(1) ?? [];
  const ms = Object.values(UNITS).reduce((sum, unit, i) => sum + unit * Number(counts[i] ?? 0), 0);
  return ms > 0 && Number.isSafeInteger(ms) ? ms : undefined;
}

export function formatDuration(ms: number): string {
  let text = "";
  for (const [name, unit] of Object.entries(UNITS)) {
    if (ms < unit || name === "w") continue;
    text += `${Math.floor(ms / unit)}${name}`;
    ms %= unit;
  }
  return text || "0s";
}

/** As in `2024-05-01 12:00:00`, with milliseconds only if there are any. */
export function formatTime(ms: number, utc: boolean): string {
  const offset = utc ? 0 : new Date(ms).getTimezoneOffset() * MINUTE;
  return new Date(ms - offset)
    .toISOString()
    .replace("T", " ")
    .replace(/(\.000)?Z$/, "");
}

/** Reads what formatTime writes, with or without the time of day, and RFC 3339. */
export function parseTime(text: string, utc: boolean): number | undefined {
  const parts = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:\d\d)?)?$/;
  const [, date, time = "00:00", zone = utc ? "Z" : ""] = parts.exec(text.trim()) ?? [];
  // Date.parse would take February 30 for a day in March.
  if (!date || !new Date(date).toJSON()?.startsWith(date)) return undefined;
  const ms = Date.parse(`${date}T${time}${zone}`);
  return isNaN(ms) ? undefined : ms;
}

const grouped = new Intl.NumberFormat("en");

export function formatCount(count: number): string {
  return grouped.format(count);
}

export function countOf(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${unit}`;
}

/** Rounds to `digits` significant digits, and shortens thousands to k, M, G, T and P. */
export function formatValue(value: number, digits = 4): string {
  if (!isFinite(value)) return isNaN(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
  const round = (number: number) => Number(number.toPrecision(digits));
  const size = Math.abs(round(value));
  if (size >= 1e18 || (size < 1e-4 && size > 0)) {
    return value.toExponential(digits - 1).replace(/\.0*e|(\.\d*?)0*e/, "$1e");
  }
  const power = size < 1e4 ? 0 : Math.floor(Math.log10(size) / 3);
  return `${round(value / 1000 ** power)}${" kMGTP".charAt(power).trim()}`;
}

/** Reads a sample's value as the API spells it. */
export function parseValue(text: string): number {
  return Number(text.replace("Inf", "Infinity"));
}
