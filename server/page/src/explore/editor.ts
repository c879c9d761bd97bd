// The query's editor: highlighting, completion, and errors underlined in place.

import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
} from "@codemirror/autocomplete";
import {
  defaultKeymap,
  history,
  historyKeymap,
  insertNewlineAndIndent,
} from "@codemirror/commands";
import { bracketMatching, forceParsing } from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, placeholder } from "@codemirror/view";
import { PromQLExtension } from "@prometheus-io/codemirror-promql";

import { div } from "../base/dom";
import { SECOND } from "../base/format";
import { completeStrategy } from "./completion";
import { editorTheme } from "./editor_theme";

// Where the server found fault with the query. It holds until the next edit.
const setFault = StateEffect.define<DecorationSet>();
const fault = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, change) =>
    change.effects.find((effect) => effect.is(setFault))?.value ??
    (change.docChanged ? Decoration.none : marks),
  provide: (field) => EditorView.decorations.from(field),
});

// A busy browser puts parsing off, and the linter would take the unfinished tree for an error.
const parseAtOnce = EditorView.updateListener.of(({ docChanged, view }) => {
  if (docChanged) forceParsing(view, view.state.doc.length, SECOND);
});

export class Editor {
  readonly root = div("editor");
  private readonly view: EditorView;

  constructor(run: () => void) {
    const submit = (view: EditorView) => {
      closeCompletion(view);
      run();
      return true;
    };
    this.view = new EditorView({
      // In a shadow root CodeMirror needs no <style> element, which the page's policy forbids.
      parent: this.root.attachShadow({ mode: "open" }),
      extensions: [
        keymap.of([
          { key: "Enter", run: submit, shift: insertNewlineAndIndent },
          { key: "Mod-Enter", run: submit },
          { key: "Tab", run: acceptCompletion },
          ...closeBracketsKeymap,
          ...defaultKeymap,
          ...historyKeymap,
          ...lintKeymap,
        ]),
        new PromQLExtension().setComplete({ completeStrategy }).asExtension(),
        autocompletion({ icons: false }),
        bracketMatching(),
        closeBrackets(),
        history(),
        parseAtOnce,
        fault,
        placeholder("Type a PromQL query"),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "Query" }),
        editorTheme,
      ],
    });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  set text(insert: string) {
    if (insert === this.text) return;
    const { state } = this.view;
    const anchor = state.toText(insert).length;
    this.view.dispatch({
      changes: { from: 0, to: state.doc.length, insert },
      selection: { anchor },
    });
  }

  focus(): void {
    this.view.focus();
  }

  /** Underlines the place that a server's message names, if it names one. */
  markFault(message: string): void {
    const { state } = this.view;
    const place = /(\d+):(\d+): parse error/.exec(message);
    if (!place || Number(place[1]) > state.doc.lines) return;
    const line = state.doc.line(Number(place[1]));
    // The column counts bytes.
    const before = new TextEncoder().encode(line.text).subarray(0, Number(place[2]) - 1);
    const at = Math.min(line.from + new TextDecoder().decode(before).length, state.doc.length - 1);
    if (at < 0) return;
    const to = Math.max(state.wordAt(at)?.to ?? 0, at + 1);
    const mark = Decoration.mark({ class: "cm-fault" }).range(at, to);
    this.view.dispatch({ effects: setFault.of(Decoration.set(mark)) });
  }
}
