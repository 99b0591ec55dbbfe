// The page in a sandboxed frame, built node by node from the tree that Elog parsed. No script can run in it.

import { INKS } from "./state.js";

const SVG = "http://www.w3.org/2000/svg";
const STYLE = `
  * { cursor: default !important; user-select: text !important; pointer-events: auto !important }
  :where(svg:not([width])) { max-width: 1.5em; max-height: 1.5em }
  :where([data-elog-image], [data-elog-box]) { display: inline-block; overflow: hidden; max-width: 100%; color: #5a6377;
    background: #e9ecf2; font: 11px system-ui, sans-serif }
  :where([data-elog-image]:not([width]), [data-elog-box]) { min-width: 20px; min-height: 20px }
  [data-elog-box]::before { content: attr(data-elog-box); padding: 4px }
  [data-elog-xml] { margin: 2px 0 2px 16px; font: 13px system-ui, sans-serif }
  [data-elog-xml]::before { content: attr(data-elog-xml) " "; color: #7b8497 }
  [data-elog-mark] { outline: 1px solid var(--elog-ink) !important; outline-offset: 0 !important; border-radius: 2px;
    box-shadow: inset 0 0 0 9999px color-mix(in srgb, var(--elog-ink) 11%, transparent) !important }
  [data-elog-mark~="strong"] { outline-width: 2px !important }
  [data-elog-mark~="record"] { outline-style: dashed !important; outline-offset: -1px !important; box-shadow: none !important }
  ${INKS.map((ink, index) => `
    [data-elog-mark~="ink${index}"] { --elog-ink: ${ink} }
    ::highlight(ink${index}) { background: ${ink}30; text-decoration: underline ${ink} }
    ::highlight(ink${index}-strong) { background: ${ink}55; text-decoration: underline 2px ${ink} }
    ::highlight(ink${index}-record), ::highlight(ink${index}-record-strong) { background: ${ink}18 }`).join("")}`;

const IN_FLOW = `* { position: static !important } [style*=":-"], [style*=": -"] { margin: 0 !important }`;

export class Frame {
  #shown = [];
  #numbers = new WeakMap();
  #marked = [];

  /** `iframe` must have loaded the empty document of /studio/frame. */
  constructor(iframe, nodes) {
    this.window = iframe.contentWindow;
    this.document = iframe.contentDocument;
    this.#build(nodes);
    const sheet = new this.window.CSSStyleSheet();
    // Without its style sheets, what a page has positioned lands on top of its text.
    const isUnstyled = nodes.some(({ tag, attributes, shown }) => tag === "link" && /stylesheet/i.test(attributes.rel) && !shown);
    sheet.replaceSync(STYLE + (isUnstyled ? IN_FLOW : ""));
    this.document.adoptedStyleSheets = [sheet];
  }

  #build(nodes) {
    const { document } = this;
    const top = (this.#shown[0] = document.createDocumentFragment());
    nodes.forEach((node, number) => {
      const parent = number && this.#shown[node.parent];
      if (!parent || node.shown === null || parent.hasAttribute?.("data-elog-box")) return;
      let made;
      if (node.shown) {
        const [tag, attributes] = node.shown;
        const isDrawn = tag === "svg" || parent.namespaceURI === SVG;
        made = isDrawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
        for (const entry of Object.entries(attributes)) made.setAttribute(...entry);
      } else made = document.createTextNode(node.text);
      if (node.gap && parent !== top) parent.append(node.gap);
      parent.append(made);
      this.#shown[number] = made;
      this.#numbers.set(made, number);
    });
    const root = top.firstElementChild;
    if (root?.localName === "html") document.documentElement.replaceWith(root);
    else document.body.append(top);
  }

  /** The number of a node of the frame, or of the nearest one around it that has one. */
  numberOf(node) {
    while (node && !this.#numbers.has(node)) node = node.parentNode;
    return node ? this.#numbers.get(node) : null;
  }

  /** The text under the pointer, or else the element. */
  numberAt({ target, clientX: x, clientY: y }) {
    const isHit = (box) => box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
    const texts = [...target.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE && this.#numbers.has(node));
    const hit = texts.find((text) => [...this.#range({ node: this.#numbers.get(text) }).getClientRects()].some(isHit));
    return this.numberOf(hit ?? (texts.length && target.childNodes.length === 1 ? texts[0] : target));
  }

  /** Null for what is not shown. */
  boxOf(mark) {
    const node = this.#shown[mark.node];
    const box = (this.#isElement(mark) ? node : this.#range(mark))?.getBoundingClientRect();
    return box && (box.width || box.height) ? box : null;
  }

  reveal(mark) {
    const box = this.boxOf(mark);
    const { innerWidth, innerHeight } = this.window;
    if (!box || (box.bottom > 10 && box.top < innerHeight - 20 && box.right > 0 && box.left < innerWidth)) return;
    const node = this.#shown[mark.node];
    (node.scrollIntoView ? node : node.parentElement).scrollIntoView({ block: "center", inline: "nearest" });
  }

  /** Each layer is { marks, ink, record, strong }, and lies over those before it. */
  paint(layers) {
    for (const element of this.#marked.splice(0)) element.removeAttribute("data-elog-mark");
    const { highlights } = this.window.CSS;
    highlights.clear();
    for (const { marks, ink, record, strong } of layers) {
      const words = [`ink${ink}`, record && "record", strong && "strong"].filter(Boolean);
      const name = words.join("-");
      for (const mark of marks) {
        if (this.#isElement(mark)) {
          this.#shown[mark.node].setAttribute("data-elog-mark", words.join(" "));
          this.#marked.push(this.#shown[mark.node]);
        } else if (this.#shown[mark.node]) {
          if (!highlights.has(name)) highlights.set(name, new this.window.Highlight());
          highlights.get(name).add(this.#range(mark));
        }
      }
    }
  }

  #isElement({ node, last, span }) {
    return !last && !span && this.#shown[node]?.nodeType === Node.ELEMENT_NODE;
  }

  #range({ node, last, span }) {
    if (!this.#shown[node]) return null;
    const range = this.document.createRange();
    range.selectNode(this.#shown[node]);
    if (this.#shown[last]) range.setEndAfter(this.#shown[last]);
    if (span && this.#shown[span[0]] && this.#shown[span[2]]) {
      range.setStart(this.#shown[span[0]], visible(this.#shown[span[0]].data)[span[1]]?.index ?? 0);
      const end = visible(this.#shown[span[2]].data)[span[3] - 1];
      if (end) range.setEnd(this.#shown[span[2]], end.index + end[0].length);
    }
    return range;
  }
}

/** A span's offsets count only these characters. */
const visible = (text) => [...text.matchAll(/[^\s\u00ad\u200b]/gu)];
