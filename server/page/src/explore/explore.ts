// The explore view: joins the editor, the metric browser, the time controls and the result.

import { labelValues } from "../base/api";
import { button, div, fill, setPressed } from "../base/dom";
import { SECOND } from "../base/format";
import { currentState, navigate, type State } from "../base/state";
import { Editor } from "./editor";
import { MetricBrowser } from "./metric_browser";
import { findData } from "./no_data";
import { Result } from "./result";
import { TimeBar } from "./time_bar";
import { emptyDatabase } from "./welcome";

const LIVE_INTERVAL_MS = 5 * SECOND;
const EMPTY_POLL_INTERVAL_MS = 2 * SECOND;

/** States that agree in this have the same answer. */
function questionOf({ view, query, range, step }: State): string {
  return JSON.stringify([view, query, range, step]);
}

export class Explore {
  private readonly editor: Editor = new Editor(() => this.run(this.editor.text));
  private readonly metrics = new MetricBrowser((query) => this.run(query));
  private readonly timeBar = new TimeBar(() => void this.showAll());
  private readonly result = new Result(this.editor);
  private readonly graphTab = button("Graph", () => navigate({ view: "graph" }));
  private readonly tableTab = button("Table", () => navigate({ view: "table" }));
  private readonly workbench = div(
    "workbench",
    div(
      "query",
      this.editor.root,
      button("Run", () => this.run(this.editor.text), { className: "primary" }),
    ),
    this.metrics.root,
    div("toolbar", div("group tabs", this.graphTab, this.tableTab), ...this.timeBar.groups),
    this.result.root,
  );
  private readonly welcome = div("");
  readonly root = div("explore", this.workbench, this.welcome);
  private query?: string;
  private question?: string;

  constructor() {
    void this.loadMetrics();
    setInterval(() => this.keepUp(), LIVE_INTERVAL_MS);
    addEventListener("focus", () => this.workbench.hidden || void this.loadMetrics());
    addEventListener("keydown", (event) => {
      const isTyping =
        event.target instanceof HTMLInputElement || event.target === this.editor.root;
      if (event.key !== "/" || isTyping) return;
      event.preventDefault();
      this.editor.focus();
    });
  }

  show(state: State): void {
    const question = questionOf(state);
    const isNew = question !== this.question;
    this.question = question;
    if (state.view === "storage") return this.result.cancel();
    // A change of range leaves an unfinished edit alone.
    if (state.query !== this.query) this.editor.text = state.query;
    if (this.query === undefined && !state.query) this.editor.focus();
    this.query = state.query;
    setPressed(this.graphTab, state.view === "graph");
    setPressed(this.tableTab, state.view === "table");
    this.timeBar.show(state);
    if (isNew) void this.result.run(state);
    else this.result.restyle(state);
  }

  private run(query: string): void {
    this.editor.text = query;
    this.question = undefined;
    navigate(query === this.query ? {} : { query, only: [] });
  }

  private keepUp(): void {
    const state = currentState();
    if (!state.live || typeof state.range !== "number" || state.view === "storage") return;
    if (document.hidden || this.result.inUse || this.timeBar.inUse) return;
    this.question = undefined;
    this.show(state);
  }

  private async showAll(): Promise<void> {
    try {
      const range = await findData(currentState().query);
      if (range) navigate({ range, step: undefined });
    } catch (error) {
      this.result.fail(error);
    }
  }

  private async loadMetrics(): Promise<void> {
    try {
      const names = await labelValues("__name__");
      this.metrics.show(names);
      // A query such as `1 + 1` needs no data.
      const isEmpty = names.length === 0 && !currentState().query;
      if (isEmpty !== this.workbench.hidden) fill(this.welcome, isEmpty && emptyDatabase());
      this.workbench.hidden = isEmpty;
    } catch (error) {
      if (!this.query) this.result.fail(error);
    }
    if (this.workbench.hidden) setTimeout(() => void this.loadMetrics(), EMPTY_POLL_INTERVAL_MS);
  }
}
