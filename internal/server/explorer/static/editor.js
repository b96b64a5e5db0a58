/** @import {Schema} from "./api.js" */
import { createElement, getElement } from "./dom.js";
import { quoteName } from "./values.js";

const MAX_COMPLETIONS = 8;
const NAME = "(?:[\\p{L}_][\\p{L}\\p{N}_]*|`[^`]*`?)";
const TOKEN = new RegExp(
  [
    String.raw`(?<comment>//.*|/\*[^]*?(?:\*/|$))`,
    String.raw`(?<string>'(?:[^'\\]|\\[^])*'?|"(?:[^"\\]|\\[^])*"?)`,
    String.raw`(?<parameter>\$(?:${NAME}|\d+))`,
    `(?<label>:${NAME}(?:[|&]${NAME})*)`,
    String.raw`(?<property>\.${NAME})`,
    `(?<name>${NAME})`,
    String.raw`(?<number>\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)`,
    String.raw`\s+|[^]`,
  ].join("|"),
  "gu",
);

/**
 * Splits text into tokens, each with the name of the group in TOKEN that matched it, or "".
 * @param {string} text
 */
const tokenize = (text) =>
  [...text.matchAll(TOKEN)].map((match) => ({
    text: match[0],
    offset: match.index,
    kind: Object.entries(match.groups ?? {}).find(([, matched]) => matched)?.[0] ?? "",
  }));

/** A text area with syntax highlighting, completion and an error marker. */
export class Editor {
  #input = getElement("query", HTMLTextAreaElement);
  #highlighted = getElement("highlighted", HTMLPreElement);
  #list = getElement("completions", HTMLUListElement);
  #errorOffset = -1;
  /** @type {{text: string, description: string}[]} */
  #completions = [];
  #selectedIndex = 0;
  #prefixLength = 0;
  /** @type {Schema | undefined} */
  schema;

  constructor() {
    this.#input.addEventListener("input", () => {
      this.#errorOffset = -1;
      this.#render();
      this.#updateCompletions(false);
    });
    this.#input.addEventListener("scroll", () => (this.#highlighted.scrollTop = this.#input.scrollTop));
    this.#input.addEventListener("keydown", (event) => this.#handleKey(event));
    for (const type of ["blur", "click"]) this.#input.addEventListener(type, () => this.#showCompletions([]));
  }

  get text() {
    return this.#input.value;
  }

  set text(text) {
    this.#input.value = text;
    this.markError(0, 0);
  }

  focus() {
    this.#input.focus();
  }

  /**
   * Marks the token at line and column, which count characters from 1. Line 0 removes the mark.
   * @param {number} line
   * @param {number} column
   */
  markError(line, column) {
    const lines = this.text.split("\n").slice(0, line);
    const prefix = [...(lines.pop() ?? "")].slice(0, column - 1).join("");
    this.#errorOffset = line > 0 ? Math.min([...lines, prefix].join("\n").length, this.text.length - 1) : -1;
    this.#showCompletions([]);
    this.#render();
  }

  #render() {
    const keywords = new Set(this.schema?.keywords);
    const fragment = document.createDocumentFragment();
    for (const { text, offset, kind } of tokenize(this.text)) {
      const isInvalid = offset <= this.#errorOffset && this.#errorOffset < offset + text.length;
      const className = kind === "name" && keywords.has(text.toUpperCase()) ? "keyword" : kind;
      fragment.append(createElement("span", { className: isInvalid ? `${className} invalid` : className }, text));
    }
    this.#highlighted.replaceChildren(fragment, "\n");
  }

  /** @param {boolean} isRequested  Whether to complete an empty word too. */
  #updateCompletions(isRequested) {
    const before = this.text.slice(0, this.#input.selectionStart);
    const tokens = tokenize(before);
    const prefix = /[\p{L}\p{N}_]*$/u.exec(before.slice(-100))?.[0] ?? "";
    const trigger = before.at(-prefix.length - 1) ?? "";
    const openBrackets = [];
    for (const { text } of tokens) {
      if ("([{".includes(text)) openBrackets.push(text);
      else if (")]}".includes(text)) openBrackets.pop();
    }
    const { labels = [], types = [], property_keys: keys = [], keywords = [], functions = {} } = this.schema ?? {};
    /** @param {string[]} names */
    const listNames = (names) => names.map((name) => ({ text: quoteName(name), description: name }));
    let candidates = [
      ...listNames(keywords),
      ...Object.entries(functions).map(([name, signature]) => ({ text: `${name}(`, description: signature })),
    ];
    if (trigger === "." && !/[\d.]\.$/.test(before)) candidates = listNames(keys);
    else if (trigger === ":" && openBrackets.at(-1) !== "{")
      candidates = listNames((openBrackets.at(-1) === "[" ? types : labels).map(({ name }) => name));
    else if (prefix.length < 2 && !isRequested) candidates = [];
    const isInText = ["string", "comment", "parameter"].includes(tokens.at(-1)?.kind ?? "");
    const lowerPrefix = prefix.toLowerCase();
    const matches = candidates.filter(({ description }) => !isInText && description.toLowerCase().startsWith(lowerPrefix));
    this.#prefixLength = prefix.length;
    this.#showCompletions(matches.some(({ text }) => text === prefix) ? [] : matches.slice(0, MAX_COMPLETIONS));
  }

  /** @param {{text: string, description: string}[]} completions */
  #showCompletions(completions, selectedIndex = 0) {
    this.#completions = completions;
    this.#selectedIndex = selectedIndex;
    this.#list.hidden = completions.length === 0;
    this.#input.setAttribute("aria-activedescendant", this.#list.hidden ? "" : `completion-${selectedIndex}`);
    this.#list.replaceChildren(
      ...completions.map(({ description }, index) =>
        createElement(
          "li",
          {
            id: `completion-${index}`,
            role: "option",
            ariaSelected: String(index === selectedIndex),
            onmousedown: (event) => {
              event.preventDefault(); // keeps the focus in the text area
              this.#acceptCompletion(index);
            },
          },
          description,
        ),
      ),
    );
    if (this.#list.hidden) return;
    let end = 0;
    const token = [...this.#highlighted.children].find((span) => (end += span.textContent.length) >= this.#input.selectionStart);
    const tokenBox = token?.getBoundingClientRect();
    const editorBox = this.#highlighted.getBoundingClientRect();
    if (!tokenBox) return;
    this.#list.style.left = `${Math.max(0, Math.min(tokenBox.left - editorBox.left, editorBox.width - this.#list.offsetWidth))}px`;
    this.#list.style.top = `${tokenBox.bottom - editorBox.top}px`;
  }

  /** @param {number} index */
  #acceptCompletion(index) {
    const caret = this.#input.selectionStart;
    this.#input.setRangeText(this.#completions[index].text, caret - this.#prefixLength, caret, "end");
    this.markError(0, 0);
  }

  /**
   * Tab accepts a completion. Enter never does, so a line can end with any word.
   * @param {KeyboardEvent} event
   */
  #handleKey(event) {
    const count = this.#completions.length;
    if (event.key === " " && event.ctrlKey) this.#updateCompletions(true);
    else if (count === 0) return;
    else if (event.key === "Tab" && !event.shiftKey) this.#acceptCompletion(this.#selectedIndex);
    else if (event.key === "ArrowDown") this.#showCompletions(this.#completions, (this.#selectedIndex + 1) % count);
    else if (event.key === "ArrowUp") this.#showCompletions(this.#completions, (this.#selectedIndex + count - 1) % count);
    else if (event.key === "Escape") this.#showCompletions([]);
    else {
      if (event.key.startsWith("Arrow")) this.#showCompletions([]);
      return;
    }
    event.preventDefault();
  }
}
