// The editor's looks, in the colours of styles/base.css.

import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const highlighting = HighlightStyle.define([
  { tag: tags.number, color: "var(--number)" },
  { tag: tags.string, color: "var(--string)" },
  { tag: tags.labelName, color: "var(--label)" },
  { tag: [tags.function(tags.variableName), tags.keyword], color: "var(--keyword)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const layout = EditorView.theme({
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "22px", maxHeight: "40vh" },
  ".cm-content": { padding: "8px 0", caretColor: "var(--text)" },
  ".cm-line": { padding: "0 12px" },
  ".cm-placeholder": { color: "var(--muted)" },
  "&.cm-focused .cm-matchingBracket": { background: "var(--accent-soft)" },
  ".cm-lintRange-error, .cm-fault": {
    backgroundImage: "none",
    textDecoration: "underline wavy var(--error)",
    textDecorationSkipInk: "none",
    textUnderlineOffset: "3px",
  },
  ".cm-tooltip": {
    background: "var(--surface)",
    border: "1px solid var(--line)",
    borderRadius: "8px",
    boxShadow: "var(--shadow)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": {
    fontFamily: "var(--mono)",
    maxHeight: "19em",
    maxWidth: "min(32em, 92vw)",
    padding: "4px",
    "& > li": { padding: "4px 8px", borderRadius: "5px" },
    "& > li[aria-selected]": { background: "var(--accent-soft)", color: "inherit" },
  },
  ".cm-completionMatchedText": { textDecoration: "none", color: "var(--accent)", fontWeight: 700 },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal", marginLeft: "1.5em" },
  ".cm-tooltip.cm-completionInfo, .cm-diagnostic": { padding: "8px 12px" },
});

export const editorTheme = [layout, syntaxHighlighting(highlighting)];
