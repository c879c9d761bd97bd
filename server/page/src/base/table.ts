import { type Child, button, div, element, fill } from "./dom";
import { formatCount } from "./format";

// More rows than anyone reads at once, and few enough to lay out within a frame or two.
const PAGE_ROWS = 100;

export interface Column<Row> {
  title: string;
  cell: (row: Row) => Child;
  className?: string;
  /** Makes the column sortable. Text rises first and numbers fall first. */
  sortKey?: (row: Row) => string | number;
}

const collator = new Intl.Collator("en", { numeric: true });

function compare(a: string | number, b: string | number): number {
  if (typeof a === "string") return collator.compare(a, String(b));
  return Number(isNaN(a)) - Number(isNaN(Number(b))) || Number(b) - a || 0;
}

/** A table that lays out its rows a page at a time. It keeps its order when given new rows. */
export class Table<Row> {
  readonly root = div("table");
  private columns: Column<Row>[] = [];
  private rows: Row[] = [];
  private shown = PAGE_ROWS;
  private order?: { title: string; sign: 1 | -1 };

  constructor(private readonly label: string) {}

  show(columns: Column<Row>[], rows: Row[]): this {
    this.columns = columns;
    this.rows = rows;
    this.render();
    return this;
  }

  /** Goes back to the first page and to the rows' own order. */
  reset(): void {
    this.shown = PAGE_ROWS;
    this.order = undefined;
  }

  private render(): void {
    const focused = this.buttons().indexOf(document.activeElement as HTMLButtonElement);
    const line = (row: Row) =>
      element(
        "tr",
        {},
        ...this.columns.map(({ cell, className = "" }) => element("td", { className }, cell(row))),
      );
    const rest = this.rows.length - this.shown;
    const showMore = () => {
      this.shown += PAGE_ROWS;
      this.render();
    };
    fill(
      this.root,
      element(
        "table",
        { ariaLabel: this.label },
        element("thead", {}, element("tr", {}, ...this.columns.map((c) => this.heading(c)))),
        element("tbody", {}, ...this.sorted().slice(0, this.shown).map(line)),
      ),
      rest > 0 && button(`Show more (${formatCount(rest)} left)`, showMore, { className: "more" }),
    );
    this.buttons()[focused]?.focus({ preventScroll: true });
  }

  private buttons(): HTMLButtonElement[] {
    return [...this.root.querySelectorAll("button")];
  }

  private sorted(): Row[] {
    const { title, sign = 1 } = this.order ?? {};
    const key = this.columns.find((column) => column.title === title)?.sortKey;
    return key ? [...this.rows].sort((a, b) => sign * compare(key(a), key(b))) : this.rows;
  }

  private heading({ title, className = "", sortKey }: Column<Row>): HTMLElement {
    const cell = element("th", { className, scope: "col" }, title);
    const [first] = this.rows;
    if (!sortKey || first === undefined) return cell;
    const sign = this.order?.title === title ? this.order.sign : 0;
    const rises = sign > 0 === (typeof sortKey(first) === "string");
    if (sign !== 0) cell.ariaSort = rises ? "ascending" : "descending";
    const sort = () => {
      this.order = { title, sign: sign === 1 ? -1 : 1 };
      this.render();
    };
    fill(cell, button(title, sort));
    return cell;
  }
}
