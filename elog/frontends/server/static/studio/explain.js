// The answer to why, or why not.

import { api } from "../shell/api.js";
import { fill, h } from "../shell/dom.js";
import { icon } from "../shell/icons.js";
import { empty, load } from "../shell/widgets.js";
import { state, watch, work } from "./state.js";

const ICONS = { passed: "check", failed: "close", hint: "spark" };

export function explainPanel() {
  const panel = h(".panel.explanation", { tabindex: 0 });
  watch("question view dock", () => {
    const { question, dock } = state;
    if (dock !== "Explain") return;
    if (!question) return fill(panel, empty("Ask why, or why not", "Select any element and press ?, or click a gap in the output."));
    load(panel, async () => {
      const { summary, lines } = await api(question.target ? "why_not" : "why", { work: work(), ...question });
      return [h("p.summary", withCode(summary)), list(lines)];
    });
  });
  return { panel };
}

const withCode = (text) => text.split("`").map((piece, index) => (index % 2 ? h("code", piece) : piece));

const list = (lines) => lines.length > 0 && h("ul", lines.map(({ role, text, detail, children }) =>
  h("li", h(".line", { class: role }, ICONS[role] && icon(ICONS[role]), h("span", withCode(text)), h("small", detail)), list(children))));
