// Builds elements. Strings always become text nodes, so users' text is never read as markup.

export type Child = Node | string | false | null | undefined;

type Properties<T> = Partial<Omit<T, "style">> & { style?: Partial<CSSStyleDeclaration> };

/** Replaces the children of `parent`, leaving out the absent ones. */
export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  { style, ...properties }: Properties<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.style, style);
  fill(node, ...children);
  return node;
}

export function div(className: string, ...children: Child[]): HTMLDivElement {
  return element("div", { className }, ...children);
}

export function span(className: string, ...children: Child[]): HTMLSpanElement {
  return element("span", { className }, ...children);
}

export function button(
  label: Child,
  onclick: (event: MouseEvent) => void,
  properties: Properties<HTMLButtonElement> = {},
): HTMLButtonElement {
  return element("button", { type: "button", onclick, ...properties }, label);
}

export function setPressed(toggle: HTMLElement, pressed: boolean): void {
  toggle.ariaPressed = String(pressed);
}

export function notice(kind: "error" | "warning" | "info", text: string): HTMLElement {
  const role = kind === "error" ? "alert" : "note";
  return element("p", { className: `notice ${kind}`, role }, text);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Makes the arrow keys walk a long list's buttons, which are then one stop for the Tab key. */
export function walkWithArrows(list: HTMLElement): void {
  list.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
    const stops = [...list.querySelectorAll<HTMLElement>("input, button")];
    const next = stops.indexOf(event.target as HTMLElement) + (event.key === "ArrowUp" ? -1 : 1);
    stops[next]?.focus();
    event.preventDefault();
  });
}
