// CodeMirror, set up for SQL. It lives in a shadow root, where its styles are adopted sheets,
// since the content security policy refuses the <style> that it would add to a document.

import * as cm from "../../vendor/codemirror.js";
import { sqlSupport } from "./sql_language.js";

const fromOutside = cm.Annotation.define();
const wash = (token, percent) => `color-mix(in srgb, var(${token}) ${percent}%, transparent)`;

const theme = cm.EditorView.theme({
  "&": { maxHeight: "inherit", color: "var(--text)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "0.8rem/1.6 var(--mono)", borderRadius: "inherit" },
  ".cm-content": { minHeight: "var(--sql-height, 5.5rem)", padding: "7px 0", caretColor: "var(--text)" },
  ".cm-gutters": { border: "none", background: "none", color: "var(--muted)" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "32px", padding: "0 6px" },
  ".cm-placeholder": { color: "var(--muted)" },
  "&.cm-focused .cm-matchingBracket": { background: wash("--accent", 20) },
  ".cm-lintRange-error": { background: wash("--bad", 10), textDecoration: "underline wavy var(--bad)", textDecorationSkipInk: "none" },
  ".cm-tooltip": { overflow: "hidden", border: "1px solid var(--line)", borderRadius: "var(--radius)", background: "var(--surface)", boxShadow: "var(--shadow)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { font: "0.8rem/1.6 var(--mono)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { display: "flex", gap: "18px", justifyContent: "space-between", padding: "3px 9px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": { background: wash("--accent", 14), color: "inherit" },
  ".cm-completionMatchedText": { fontWeight: "700", textDecoration: "none" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
  ".cm-diagnostic": { maxWidth: "32rem" },
  ".tok-keyword, .tok-typeName": { color: "var(--accent)" },
  ".tok-string": { color: "var(--good)" },
  ".tok-number, .tok-bool": { color: "var(--warn)" },
  ".tok-comment": { color: "var(--muted)", fontStyle: "italic" },
});

/** Left to replace coloured text itself, Chromium tries to keep the colour with an inline style. */
const typingOverSelection = cm.EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const shown = view.root.getSelection?.(); // only Chromium has it
    if (inputType !== "insertText" || !data || view.state.readOnly || shown?.type !== "Range") return false;
    const { main } = view.state.selection; // it lags behind a selection that a script has just made
    const ends = main.empty ? [view.posAtDOM(shown.anchorNode, shown.anchorOffset), view.posAtDOM(shown.focusNode, shown.focusOffset)] : [main.from, main.to];
    const [from, to] = [Math.min(...ends), Math.max(...ends)];
    const insert = view.state.toText(data);
    view.dispatch({ changes: { from, to, insert }, selection: { anchor: from + insert.length }, userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});

export class CodeView {
  #view;
  #label = new cm.Compartment();

  constructor(root, field, { tables, edited }) {
    const extensions = [
      theme,
      typingOverSelection,
      this.#label.of([]),
      sqlSupport(tables),
      cm.lineNumbers(),
      cm.history(),
      cm.bracketMatching(),
      cm.closeBrackets(),
      cm.syntaxHighlighting(cm.classHighlighter),
      cm.placeholder(field.placeholder),
      cm.EditorState.readOnly.of(field.readOnly || field.matches(":disabled")),
      cm.EditorView.lineWrapping,
      // Tab takes a completion, and otherwise leaves the editor, as it does any field.
      cm.keymap.of([{ key: "Tab", run: cm.acceptCompletion }, ...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.historyKeymap]),
      cm.EditorView.updateListener.of(({ docChanged, transactions }) => {
        if (docChanged && !transactions.some((each) => each.annotation(fromOutside))) edited(this.text);
      }),
    ];
    this.#view = new cm.EditorView({ doc: field.value, extensions, parent: root, root });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  show(insert) {
    if (insert === this.text) return;
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert }, annotations: fromOutside.of(true) });
  }

  insert(text) {
    this.#view.dispatch(this.#view.state.replaceSelection(text));
    this.focus();
  }

  label(name) {
    this.#view.dispatch({ effects: this.#label.reconfigure(cm.EditorView.contentAttributes.of({ "aria-label": name, tabindex: 0 })) });
  }

  mark(marks) {
    const { state } = this.#view;
    const within = (place) => Math.min(place, state.doc.length);
    const diagnostics = marks.map(({ message, start, end }) => ({ message, severity: "error", from: within(start), to: within(end) }));
    this.#view.dispatch(cm.setDiagnostics(state, diagnostics));
  }

  focus() {
    this.#view.focus();
  }
}
