// The storage view: what the database holds, and what it is doing.

import { type Census, dataOf, type Ranked } from "../base/api";
import { type Child, div, element, fill, messageOf, notice, span } from "../base/dom";
import { countOf, formatBytes, formatCount, formatTime, parseDuration } from "../base/format";
import { spellLabelName, spellSelector, spellSeries } from "../base/promql";
import { linkTo } from "../base/state";
import { type Column, Table } from "../base/table";
import {
  type Aggregate,
  type Departure,
  type Job,
  type Level,
  type Policy,
  type Retention,
  type Target,
} from "./status";

type TimeSpeller = (time: string | null) => string;

/** Each part fails alone: a token that is confined to some series may read only a few. */
function load(holder: HTMLElement, content: Promise<Child[]>): HTMLElement {
  holder.ariaBusy = "true";
  void content
    .catch((error: unknown) => [notice("warning", messageOf(error))])
    .then((children) => {
      holder.ariaBusy = "false";
      fill(holder, ...children);
    });
  return holder;
}

function card(title: string, className: string, content: Promise<Child[]>): HTMLElement {
  const properties = { className: `card ${className}`, ariaLabel: title };
  return element("section", properties, element("h2", {}, title), load(div(""), content));
}

function table<Row>(label: string, rows: Row[], ifNone: string, columns: Column<Row>[]): Child[] {
  if (rows.length === 0) return [element("p", { className: "remark" }, ifNone)];
  return [new Table<Row>(label).show(columns, rows).root];
}

function count<Row>(title: string, of: (row: Row) => number): Column<Row> {
  return { title, className: "number", cell: (row) => formatCount(of(row)) };
}

/** A bar for each row, as long as its share of the largest. */
function bars<Row>(rows: Row[], of: (row: Row) => number): Column<Row> {
  const largest = Math.max(1, ...rows.map(of));
  const cell = (row: Row) => element("i", { style: { width: `${(100 * of(row)) / largest}%` } });
  return { title: "", className: "bar", cell };
}

function queryLink(text: string, query: string): HTMLElement {
  return element("a", { href: linkTo({ view: "graph", query, only: [] }) }, text);
}

function figure(title: string, value: string, remark: string): HTMLElement {
  return div(
    "figure card",
    span("title", title),
    element("strong", {}, value),
    span("muted", remark),
  );
}

function figures(census: Census, retention: Retention): Child[] {
  const { sealedSamples, unsealedSamples, buckets, chunkBytes, diskBytes, maxDiskBytes } =
    retention;
  const quota = maxDiskBytes === null ? "no quota" : `of ${formatBytes(maxDiskBytes)} allowed`;
  const sealed = sealedSamples + buckets;
  const perSample = sealed === 0 ? "–" : (chunkBytes / sealed).toFixed(2);
  return [
    figure("Series", formatCount(census.headStats.numSeries), "over all time"),
    figure(
      "Samples",
      formatCount(sealedSamples + unsealedSamples),
      buckets ? `and ${countOf(buckets, "bucket")}` : "as written",
    ),
    figure("On disk", formatBytes(diskBytes), quota),
    figure("Bytes a sample", perSample, buckets ? "or bucket, once sealed" : "once sealed"),
  ];
}

function levels(retention: Retention, time: TimeSpeller): Child[] {
  const { policies, unmatched, diskBytes, logBytes, chunkBytes } = retention;
  const byName = new Map<string, Level[]>();
  for (const level of [...policies, unmatched].flatMap((contents) => contents.levels)) {
    byName.set(level.level, [...(byName.get(level.level) ?? []), level]);
  }
  const byTime = (a: string, b: string) => Date.parse(a) - Date.parse(b);
  const rows = [...byName]
    .sort(([a], [b]) => (parseDuration(a) ?? 0) - (parseDuration(b) ?? 0))
    .map(([name, parts]) => ({
      name: name === "raw" ? "Raw" : `${name} tier`,
      bytes: parts.reduce((sum, part) => sum + part.bytes, 0),
      times: parts.flatMap((part) => [part.minTime, part.maxTime]).sort(byTime),
    }));
  const aggregateBytes = diskBytes - logBytes - chunkBytes;
  if (aggregateBytes > 0) rows.push({ name: "Aggregates", bytes: aggregateBytes, times: [] });
  return table("Levels", rows, "Nothing is stored yet.", [
    { title: "Level", className: "time", cell: (row) => row.name },
    { title: "Size", className: "number", cell: (row) => formatBytes(row.bytes) },
    bars(rows, (row) => row.bytes),
    { title: "From", className: "time", cell: (row) => time(row.times[0] ?? null) },
    { title: "To", className: "time", cell: (row) => time(row.times.at(-1) ?? null) },
  ]);
}

function ranking(rows: Ranked[], titles: [string, string], queryOf: (name: string) => string) {
  return table(titles[0], rows, "There are none yet.", [
    { title: titles[0], className: "code", cell: ({ name }) => queryLink(name, queryOf(name)) },
    bars(rows, (row) => row.value),
    count(titles[1], (row) => row.value),
  ]);
}

function seriesByLabel(name: string): string {
  const label = spellLabelName(name);
  return `count by (${label}) ({${label}!=""})`;
}

function policies(retention: Retention, time: TimeSpeller): Child[] {
  const stage = (name: string, keep: string) => span("badge", element("b", {}, name), ` ${keep}`);
  const stages = ({ raw, tiers }: Policy) =>
    div(
      "stages",
      stage("Raw", raw),
      ...tiers.map(({ every, keep }) => stage(`${every} tier`, keep)),
    );
  const next = (departure: Departure | null) =>
    departure ? `${formatBytes(departure.bytes)} at ${time(departure.at)}` : "–";
  const { policies, unmatched, heldUntil } = retention;
  const rest = { tiers: [], nextDownsampling: null, nextExpiry: null };
  const others = { ...unmatched, ...rest, match: "all others", raw: "forever" };
  const rows = policies.length > 0 && unmatched.series > 0 ? [...policies, others] : policies;
  return [
    ...table("Policies", rows, "There are none, so everything is kept as it was written.", [
      { title: "Match", className: "code", cell: (policy) => policy.match },
      { title: "Keeps", cell: stages },
      { title: "Next downsampling", className: "time", cell: (p) => next(p.nextDownsampling) },
      { title: "Next expiry", className: "time", cell: (policy) => next(policy.nextExpiry) },
      count("Series", (policy) => policy.series),
    ]),
    policies.length > 0 &&
      heldUntil !== null &&
      element(
        "p",
        { className: "remark" },
        `A grace period holds all data until ${time(heldUntil)}.`,
      ),
  ];
}

function health(error: string | null, otherwise: string): HTMLElement {
  return error ? span("failing", error) : span("", otherwise);
}

function aggregates(rows: Aggregate[]): Child[] {
  const link = ({ name }: Aggregate) => queryLink(name, spellSelector(name));
  const state = (row: Aggregate) => health(row.lastError, row.health === "ok" ? "Fine" : "Waiting");
  return table("Aggregates", rows, "There are none.", [
    { title: "Name", className: "code", cell: link },
    { title: "Query", className: "code", cell: (row) => row.query },
    { title: "Every", cell: (row) => row.every },
    { title: "Keep", cell: (row) => row.keep },
    { title: "State", cell: state },
    count("Pending steps", (row) => row.pendingSteps),
  ]);
}

function targets(rows: Target[], utc: boolean): Child[] {
  const isDown = ({ health: state }: Target) => Number(state === "down");
  const scraped = (row: Target) => row.health !== "unknown";
  const ordered = [...rows].sort((a, b) => isDown(b) - isDown(a));
  return table("Targets", ordered, "Nothing is scraped: see scrape_files in the manual.", [
    { title: "Job", cell: (row) => row.scrapePool },
    { title: "Endpoint", className: "code", cell: (row) => row.scrapeUrl },
    {
      title: "State",
      cell: (row) => health(row.lastError || null, scraped(row) ? "Up" : "Waiting"),
    },
    {
      title: "Labels",
      className: "code",
      cell: ({ labels }) =>
        queryLink(spellSeries(labels), spellSeries({ ...labels, __name__: "up" })),
    },
    {
      title: "Last scrape",
      className: "time",
      cell: (row) =>
        scraped(row) ? formatTime(Date.parse(row.lastScrape), utc).slice(0, 19) : "–",
    },
    count("Took, ms", (row) => Math.round(row.lastScrapeDuration * 1000)),
  ]);
}

function jobs(rows: Job[], time: TimeSpeller): Child[] {
  return table("Jobs", rows, "There are none.", [
    { title: "Job", cell: (job) => job.name },
    { title: "State", cell: (job) => health(job.lastError, job.backlog > 0 ? "Has work" : "Idle") },
    { title: "Last run", className: "time", cell: (job) => time(job.lastRun) },
    count("Backlog", (job) => job.backlog),
    count("Runs", (job) => job.runs),
    count("Failures", (job) => job.failures),
  ]);
}

/** The view's parts, which fill themselves as the server answers. */
export function storageView(utc: boolean): HTMLElement[] {
  const time: TimeSpeller = (text) => (text ? formatTime(Date.parse(text), utc).slice(0, 16) : "–");
  const census = dataOf<Census>("status/tsdb");
  const retention = dataOf<Retention>("status/retention");
  const totals = Promise.all([census, retention]).then((all) => figures(...all));
  const metrics = census.then((c) =>
    ranking(c.seriesCountByMetricName, ["Metric", "Series"], spellSelector),
  );
  const labels = census.then((c) =>
    ranking(c.labelValueCountByLabelName, ["Label", "Values"], seriesByLabel),
  );
  const byLevel = retention.then((r) => levels(r, time));
  const byPolicy = retention.then((r) => policies(r, time));
  const work = dataOf<Job[]>("status/jobs").then((rows) => jobs(rows, time));
  const scraped = dataOf<{ activeTargets: Target[] }>("targets?state=active").then(
    ({ activeTargets }) => targets(activeTargets, utc),
  );
  return [
    load(div("figures"), totals),
    card("Disk by level", "wide", byLevel),
    card("Metrics with the most series", "", metrics),
    card("Labels with the most values", "", labels),
    card("Policies", "wide", byPolicy),
    card("Aggregates", "wide", dataOf<Aggregate[]>("status/aggregates").then(aggregates)),
    card("Scrape targets", "wide", scraped),
    card("Background work", "wide", work),
  ];
}
