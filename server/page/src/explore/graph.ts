// The plot, with its tooltip and dragging to zoom.

import uPlot from "uplot";

import { div, element, fill } from "../base/dom";
import { formatTime } from "../base/format";
import { type Span } from "../base/state";
import { themeChanges } from "../base/theme";
import { axesOf, fitsAxis, valueRange } from "./axes";
import { type Line, type Lines } from "./lines";
import { seriesName } from "./series_name";

// A shorter drag is a click that slipped.
const MIN_DRAG_PIXELS = 6;
// Beyond this, lines are a pixel wide, which browsers draw many times faster.
const MAX_BOLD_LINES = 30;

export interface GraphListener {
  zoom(span: Span): void;
  /** The pointer is at this index of the times, or has left. */
  point(index: number | undefined): void;
}

/** The indexes of values with no neighbour, which a line alone would not show. */
function loneValues(values: ArrayLike<number | null | undefined>): number[] {
  const lone = [];
  for (let i = 0; i < values.length; i++) {
    if (values[i] != null && values[i - 1] == null && values[i + 1] == null) lone.push(i);
  }
  return lone;
}

function seriesOf(line: Line, width: number): uPlot.Series {
  return {
    stroke: line.color,
    width,
    pxAlign: 0,
    points: {
      show: false,
      size: 5,
      fill: line.color,
      filter: (plot, index) => loneValues(plot.data[index] ?? []),
    },
  };
}

const unbound = () => null;

export class Graph {
  readonly root = element("div", { className: "graph", role: "img", ariaLabel: "Graph" });
  private readonly tooltip = div("tooltip");
  // The line under the pointer is drawn here, so that the others need not be drawn again.
  private readonly overlay = element("canvas", { className: "overlay" });
  private plot?: uPlot;
  private shown: Lines = { times: [], lines: [] };
  private utc = false;
  private dragStart?: number;

  constructor(private readonly listener: GraphListener) {
    new ResizeObserver(() => {
      const size = this.size();
      if (size.width > 0 && size.width !== this.plot?.width) this.plot?.setSize(size);
    }).observe(this.root);
    themeChanges.addEventListener("change", () => this.plot?.redraw(false));
  }

  /** Whether the user is reading or dragging, and would be disturbed by new data. */
  get inUse(): boolean {
    // After a tap the tooltip stays, though the finger has left.
    const isRead = this.root.isConnected && !this.tooltip.hidden && matchMedia("(hover)").matches;
    return isRead || this.dragStart !== undefined;
  }

  /** Requires: `root` is in the document. */
  show(shown: Lines, span: Span, utc: boolean): void {
    const { times, lines } = (this.shown = shown);
    this.utc = utc;
    const width = lines.length > MAX_BOLD_LINES ? 1 / devicePixelRatio : 1.5;
    const options: uPlot.Options = {
      ...this.size(),
      ms: 1,
      ...(utc && { tzDate: (ms) => uPlot.tzDate(new Date(ms), "Etc/UTC") }),
      padding: [10, 20, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        bind: { mousedown: unbound, dblclick: unbound },
      },
      scales: {
        x: { range: [span.from, Math.max(span.to, times.at(-1) ?? span.to)] },
        y: { range: (_plot, min, max) => valueRange(min, max) },
      },
      axes: axesOf(this.root, utc),
      series: [{}, ...lines.map((line) => seriesOf(line, width))],
      hooks: { setCursor: [(plot) => this.followCursor(plot)] },
    };
    const columns = lines.map((line) => line.values.map((v) => (fitsAxis(v) ? v : null)));
    this.plot?.destroy();
    this.plot = new uPlot(options, [times, ...columns], this.root);
    this.plot.over.append(this.overlay, this.tooltip);
    this.tooltip.hidden = true;
    this.dragStart = undefined;
    this.highlight(undefined);
    this.zoomOnDrag(this.plot);
  }

  /** Draws one line above the others, with a dot at one index of the times. */
  highlight(line: Line | undefined, dotAt?: number): void {
    const { plot, overlay } = this;
    const context = overlay.getContext("2d");
    const isDrawn = line !== undefined && this.shown.lines.includes(line);
    this.root.classList.toggle("dimmed", isDrawn && this.shown.lines.length > 1);
    overlay.hidden = !isDrawn;
    if (!plot || !context || !isDrawn) return;

    overlay.width = plot.bbox.width;
    overlay.height = plot.bbox.height;
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { strokeStyle: line.color, fillStyle: line.color, lineJoin: "round" });
    context.lineWidth = 2;
    const path = new Path2D();
    this.shown.times.forEach((time, i) => {
      const value = line.values[i];
      if (!fitsAxis(value)) return;
      const [x, y] = [plot.valToPos(time, "x"), plot.valToPos(value, "y")];
      if (fitsAxis(line.values[i - 1])) path.lineTo(x, y);
      else path.moveTo(x, y);
      if (i !== dotAt) return;
      context.arc(x, y, 4, 0, 2 * Math.PI);
      context.fill();
    });
    context.stroke(path);
  }

  private size(): { width: number; height: number } {
    return { width: this.root.clientWidth, height: this.root.clientHeight };
  }

  private nearestLine(plot: uPlot, index: number, top: number): Line | undefined {
    let nearest: Line | undefined;
    let least = Infinity;
    for (const line of this.shown.lines) {
      const distance = Math.abs(plot.valToPos(line.values[index] ?? NaN, "y") - top);
      if (distance < least) [nearest, least] = [line, distance];
    }
    return nearest;
  }

  private followCursor(plot: uPlot): void {
    const { idx, left = 0, top = 0 } = plot.cursor;
    const index = idx ?? undefined;
    const line = index === undefined ? undefined : this.nearestLine(plot, index, top);
    this.listener.point(index);
    this.highlight(line, index);
    this.tooltip.hidden = !line;
    if (!line || index === undefined) return;
    fill(
      this.tooltip,
      div("muted", formatTime(this.shown.times[index] ?? 0, this.utc)),
      element("strong", {}, String(line.values[index])),
      seriesName(line),
    );
    const { offsetWidth: width, offsetHeight: height } = this.tooltip;
    const x =
      left + 14 + width < plot.over.clientWidth ? left + 14 : Math.max(left - 14 - width, 0);
    const y = top + 14 + height < plot.over.clientHeight ? top + 14 : top - 14 - height;
    this.tooltip.style.translate = `${x}px ${y}px`;
  }

  // uPlot's own dragging knows only the mouse, and pointer events cover fingers too.
  private zoomOnDrag(plot: uPlot): void {
    const { over } = plot;
    const placeOf = (event: PointerEvent) =>
      Math.min(Math.max(event.clientX - over.getBoundingClientRect().left, 0), over.clientWidth);
    const select = (from: number, to: number) => {
      const box = { left: Math.min(from, to), width: Math.abs(to - from) };
      plot.setSelect({ ...box, top: 0, height: over.clientHeight }, false);
    };
    over.onpointerdown = (event) => {
      if (event.button !== 0) return;
      this.dragStart = placeOf(event);
      over.setPointerCapture(event.pointerId);
    };
    over.onpointermove = (event) => {
      if (this.dragStart !== undefined) select(this.dragStart, placeOf(event));
    };
    over.onpointerup = () => {
      const { left, width } = plot.select;
      if (this.dragStart === undefined || width < MIN_DRAG_PIXELS) return;
      this.listener.zoom({ from: plot.posToVal(left, "x"), to: plot.posToVal(left + width, "x") });
    };
    over.onlostpointercapture = () => {
      this.dragStart = undefined;
      select(0, 0);
    };
  }
}
