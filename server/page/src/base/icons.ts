import { button } from "./dom";

const PATHS = {
  earlier: "M10 3 5 8l5 5",
  later: "m6 3 5 5-5 5",
  zoomOut: "M12 7A5 5 0 1 1 2 7a5 5 0 0 1 10 0zM4.8 7h4.4M10.7 10.7 14 14",
  theme: "M14 9.5A6.2 6.2 0 1 1 6.5 2 5 5 0 0 0 14 9.5z",
  key: "M8 10.5a3 3 0 1 1-6 0 3 3 0 0 1 6 0zM7.2 8.3 13 2.5M11 4.5l2 2",
};

export function iconButton(
  name: keyof typeof PATHS,
  label: string,
  onclick: () => void,
): HTMLButtonElement {
  const namespace = "http://www.w3.org/2000/svg";
  const icon = document.createElementNS(namespace, "svg");
  icon.setAttribute("viewBox", "0 0 16 16");
  icon.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", PATHS[name]);
  return button(icon, onclick, { className: "icon", title: label, ariaLabel: label });
}
