import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/explore.css";
import "./styles/storage.css";

import { div, element, fill, span } from "./base/dom";
import { iconButton } from "./base/icons";
import { followState, linkTo, type State } from "./base/state";
import { followTheme, switchTheme } from "./base/theme";
import { forgetToken, needsToken, tokenChanges } from "./base/token";
import { Explore } from "./explore/explore";
import { storageView } from "./storage/storage";

followTheme();

const exploreLink = element("a", {}, "Explore");
const storageLink = element("a", {}, "Storage");
const tokenButton = iconButton("key", "Use another token", forgetToken);
const showTokenButton = () => (tokenButton.hidden = !needsToken());
tokenChanges.addEventListener("change", showTokenButton);
showTokenButton();

const explore = new Explore();
const storage = div("storage");
document.body.append(
  element(
    "header",
    {},
    span("brand", "Varve"),
    element("nav", {}, exploreLink, storageLink),
    tokenButton,
    iconButton("theme", "Switch between light and dark", switchTheme),
  ),
  element("main", {}, explore.root, storage),
);

let exploreView: State["view"] = "graph";
followState((state) => {
  const inStorage = state.view === "storage";
  if (!inStorage) exploreView = state.view;
  exploreLink.href = linkTo({ view: exploreView });
  storageLink.href = linkTo({ view: "storage" });
  exploreLink.ariaCurrent = inStorage ? null : "page";
  storageLink.ariaCurrent = inStorage ? "page" : null;
  document.title = [inStorage ? "Storage" : state.query, "Varve"].filter(Boolean).join(" · ");

  explore.root.hidden = inStorage;
  storage.hidden = !inStorage;
  explore.show(state);
  if (inStorage) fill(storage, ...storageView(state.utc));
});
