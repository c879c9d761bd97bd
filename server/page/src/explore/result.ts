// Runs the query and shows its answer, as a graph or a table.

import { call, type QueryData, type Reply } from "../base/api";
import { div, element, fill, messageOf, notice, span } from "../base/dom";
import { countOf, formatTime, formatValue, SECOND } from "../base/format";
import { clampSpan, navigate, type Span, spanOf, type State } from "../base/state";
import { Table } from "../base/table";
import { type Editor } from "./editor";
import { Graph } from "./graph";
import { gridOf, gridParameters, queryOnGrid } from "./grid";
import { Legend } from "./legend";
import { type Lines, linesOf } from "./lines";
import { noData } from "./no_data";
import { type Sample, sampleColumns, samplesOf } from "./samples";
import { sourceBadge } from "./sources";
import { TIME_KEYS } from "./time_bar";
import { noQuery } from "./welcome";

// More would stall the browser. The server warns when it cuts an answer.
const MAX_GRAPH_SERIES = 2_000;
const MAX_TABLE_SERIES = 10_000;

interface Answer {
  reply: Reply<QueryData>;
  span: Span;
  /** Absent for an instant query. */
  graph?: Lines & { query: string };
}

async function ask(state: State, signal: AbortSignal): Promise<Answer> {
  const span = spanOf(state.range);
  const common = { query: state.query, stats: "all" };
  if (state.view === "table") {
    // Now is left to the server, whose clock stamped the samples.
    const time = typeof state.range === "number" ? undefined : span.to / SECOND;
    const parameters = { ...common, time, limit: MAX_TABLE_SERIES };
    return { span, reply: await call("query", parameters, signal) };
  }
  const grid = gridOf(span, state.step);
  const query = queryOnGrid(state.query, grid);
  const parameters = { ...common, query, ...gridParameters(grid), limit: MAX_GRAPH_SERIES };
  const reply = await call<QueryData>("query_range", parameters, signal);
  return { span, reply, graph: { ...linesOf(reply.data, grid), query } };
}

export class Result {
  private readonly summary = element("div", { className: "summary", role: "status" });
  private readonly notices = div("notices");
  private readonly body = div("body");
  readonly root = div("result card", this.summary, this.notices, this.body);
  private readonly graph: Graph = new Graph({
    zoom: (span) => navigate({ range: clampSpan(span) }),
    point: (index) => this.legend.point(index),
  });
  private readonly legend = new Legend((line) => this.graph.highlight(line));
  private readonly samples = new Table<Sample>("Result");
  private running?: AbortController;
  private answer?: Answer;
  private state?: State;

  constructor(private readonly editor: Editor) {
    this.graph.root.tabIndex = 0;
    this.graph.root.onkeydown = ({ key, altKey, ctrlKey, metaKey }) => {
      if (!altKey && !ctrlKey && !metaKey) TIME_KEYS[key]?.();
    };
  }

  get inUse(): boolean {
    return this.running !== undefined || this.graph.inUse;
  }

  /** Shows the answer that it has, or that is on its way, for a state with the same question. */
  restyle(state: State): void {
    this.state = state;
    if (this.answer && !this.running) this.render(this.answer, state);
  }

  /** Drops the request under way, which stops the query on the server too. */
  cancel(): void {
    this.running?.abort();
    this.running = undefined;
    this.root.ariaBusy = "false";
  }

  async run(state: State): Promise<void> {
    this.cancel();
    if (state.query !== this.state?.query) {
      this.legend.table.reset();
      this.samples.reset();
    }
    this.state = state;
    this.answer = undefined;
    if (!state.query.trim()) return this.showOnly(noQuery());
    const { signal } = (this.running = new AbortController());
    this.root.ariaBusy = "true";
    try {
      const answer = await ask(state, signal);
      if (!signal.aborted) this.render((this.answer = answer), this.state);
    } catch (error) {
      if (!signal.aborted) this.fail(error);
    }
    if (!signal.aborted) this.cancel();
  }

  fail(error: unknown): void {
    const message = messageOf(error).replace(/^invalid parameter "query": /, "");
    this.showOnly(notice("error", message));
    if (this.editor.text === this.state?.query) this.editor.markFault(message);
  }

  private showOnly(content: HTMLElement): void {
    fill(this.summary);
    fill(this.notices);
    fill(this.body, content);
  }

  private render(answer: Answer, state: State): void {
    const { data, warnings = [], infos = [] } = answer.reply;
    const isList = data.resultType === "matrix" || data.resultType === "vector";
    const facts = [
      isList ? countOf(data.result.length, "series", "series") : `A ${data.resultType}`,
      !answer.graph && `at ${formatTime(answer.span.to, state.utc).slice(0, 19)}`,
      data.stats && `in ${formatValue(data.stats.timings.execTotalTime * SECOND, 2)} ms`,
    ];
    const sources = data.stats?.sources.map(sourceBadge) ?? [];
    const title = answer.graph?.query ?? state.query;
    const widened =
      title !== state.query && element("abbr", { title }, "newest sample of each step");
    const text = facts.filter(Boolean).join(" ");
    fill(this.summary, span("facts", text, widened && " · ", widened), ...sources);
    fill(
      this.notices,
      ...warnings.map((text) => notice("warning", text)),
      ...infos.map((text) => notice("info", text)),
    );

    if (data.result.length === 0) {
      fill(this.body, noData(state.query));
    } else if (answer.graph) {
      this.renderGraph(answer.graph, answer.span, state);
    } else {
      this.samples.show(sampleColumns(data, state.utc), samplesOf(data));
      if (!this.samples.root.isConnected) fill(this.body, this.samples.root);
    }
  }

  private renderGraph({ times, lines }: Lines, span: Span, { only, utc }: State): void {
    // Putting them in again would take the focus from them.
    if (!this.graph.root.isConnected) fill(this.body, this.graph.root, this.legend.table.root);
    const chosen = lines.filter((line) => only.includes(line.name));
    this.graph.show({ times, lines: chosen.length > 0 ? chosen : lines }, span, utc);
    this.legend.show(
      lines,
      chosen.map((line) => line.name),
    );
  }
}
