// The graph's series with their values. A click chooses which are drawn.

import { button, setPressed, span, walkWithArrows } from "../base/dom";
import { formatValue } from "../base/format";
import { navigate } from "../base/state";
import { type Column, Table } from "../base/table";
import { type Line } from "./lines";
import { seriesName } from "./series_name";

function choose(name: string, only: string[], adds: boolean): string[] {
  if (adds) return only.includes(name) ? only.filter((other) => other !== name) : [...only, name];
  return only.length === 1 && only[0] === name ? [] : [name];
}

function figure(title: string, key: "min" | "mean" | "max"): Column<Line> {
  return {
    title,
    className: "number optional",
    cell: (line) => formatValue(line[key]),
    sortKey: (line) => line[key],
  };
}

export class Legend {
  readonly table = new Table<Line>("Legend");
  // Of the rows that are laid out.
  private readonly valueCells = new Map<Line, HTMLElement>();

  constructor(private readonly highlight: (line: Line | undefined) => void) {
    this.table.root.classList.add("legend");
    walkWithArrows(this.table.root);
  }

  /** `only` names the lines that are drawn, or is empty if all are. */
  show(lines: Line[], only: string[]): void {
    this.valueCells.clear();
    const valueCell = (line: Line) => {
      const cell = span("", formatValue(line.last));
      this.valueCells.set(line, cell);
      return cell;
    };
    this.table.show(
      [
        { title: "Series", cell: (line) => this.toggle(line, only), sortKey: (line) => line.name },
        figure("Min", "min"),
        figure("Mean", "mean"),
        figure("Max", "max"),
        { title: "Value", className: "number", cell: valueCell, sortKey: (line) => line.last },
      ],
      lines,
    );
  }

  /** Shows the values at an index of the times, or else the last ones. */
  point(index: number | undefined): void {
    for (const [line, cell] of this.valueCells) {
      const value = index === undefined ? line.last : line.values[index];
      cell.textContent = value == null ? "–" : formatValue(value);
    }
  }

  private toggle(line: Line, only: string[]): HTMLElement {
    const toggle = button(
      seriesName(line),
      ({ ctrlKey, metaKey, shiftKey }) =>
        navigate({ only: choose(line.name, only, ctrlKey || metaKey || shiftKey) }),
      { title: "Click to draw only this series, or Shift-click to add it" },
    );
    toggle.onmouseenter = toggle.onfocus = () => this.highlight(line);
    toggle.onmouseleave = toggle.onblur = () => this.highlight(undefined);
    setPressed(toggle, only.length === 0 || only.includes(line.name));
    return toggle;
  }
}
