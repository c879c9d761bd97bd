// Light or dark: the system's choice, until the user makes one.

const KEY = "varve-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export const themeChanges = new EventTarget();

function systemTheme(): string {
  return systemIsDark.matches ? "dark" : "light";
}

function apply(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? systemTheme();
  themeChanges.dispatchEvent(new Event("change"));
}

export function followTheme(): void {
  systemIsDark.onchange = apply;
  apply();
}

export function switchTheme(): void {
  const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, other);
  apply();
}
