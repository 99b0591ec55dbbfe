// The pane that shows the page: its tabs, the frame, what is under the pointer, and the path to the selection.

import { fill, h } from "../shell/dom.js";
import { icon } from "../shell/icons.js";
import { button, empty, failed, loading } from "../shell/widgets.js";
import { Frame } from "./frame.js";
import { focusName, narrowAt, onSelectionKey, select, selectChild, selectParent, widenAt } from "./gestures.js";
import { chainTo, holds, isText, nameOf, squeezed } from "./nodes.js";
import { openDialog } from "./opening.js";
import { closePage, openPages, savePage } from "./session.js";
import { INKS, inkIndex, isRecord, patterns, set, state, watch } from "./state.js";

let frame = null;
const hoverBox = h(".box.hover", { hidden: true }, h("span"));
const pickBox = h(".box.picked", { hidden: true });
const stage = h(".stage", {
  tabindex: 0,
  role: "application",
  "aria-label": "Page. Left and right move among its texts, up and down to the parent and back, and Enter names one.",
  onkeydown,
});

export const focusStage = () => stage.focus({ preventScroll: true });

export function stagePane() {
  const [tabs, tools, crumbs] = [h(".page-tabs"), h(".row"), h("nav.crumbs", { "aria-label": "Path to the selection" })];
  watch("pages page", () => drawTabs(tabs, tools));
  watch("nodes pageError page", drawStage);
  watch("view active preview", paint);
  watch("pick page", () => {
    if (state.pick) frame?.reveal(state.pick);
    drawCrumbs(crumbs);
  });
  watch("pick hover", placeBoxes);
  new ResizeObserver(placeBoxes).observe(stage);
  const add = button("Open a page", () => openDialog("pages"), { icon: "plus", bare: true });
  return h("section.pane.page-pane", { "aria-label": "Page" }, h("header", tabs, add, h(".grow"), tools), stage, crumbs);
}

/** As much of the end of its path as tells it from the other open pages. */
function shortName(page) {
  const ending = ({ name }, size) => name.replace(/^\w+:\/\//, "").replace(/\/$/, "").split("/").slice(-size).join("/");
  const isShared = (size) => state.pages.some((other) => other !== page && ending(other, size) === ending(page, size));
  let size = page.file ? 1 : 2;
  while (size < page.name.split("/").length && isShared(size)) size += 1;
  return ending(page, size);
}

function drawTabs(tabs, tools) {
  fill(tabs, state.pages.map((page) =>
    h(".page-tab", { class: page === state.page ? "current" : "" },
      h("button.quiet", { title: page.name, "aria-current": page === state.page, onclick: () => set({ page }) },
        icon(page.file ? "file" : "globe"), h("span.clip", shortName(page))),
      button(`Close ${page.name}`, () => closePage(page), { icon: "close", bare: true }))));
  tabs.querySelector(".current")?.scrollIntoView({ block: "nearest" });
  const onchange = ({ target }) => set({ assets: target.checked });
  fill(tools, state.page && [
    !state.page.file && button("Save page", savePage, { kind: "quiet" }),
    h("label.row.soft.switch", { title: "Loads them from the web. Scripts never run." },
      h("input", { type: "checkbox", checked: state.assets, onchange }), "Styles and images"),
  ]);
}

function drawStage() {
  const { page, nodes, pageError } = state;
  frame = null;
  const open = button("Open a page", () => openDialog("pages"), { kind: "primary" });
  if (!page) return fill(stage, empty("No page is open", "Open a file or an address to try this wrapper on.", open));
  if (pageError) return fill(stage, failed(pageError, () => openPages([page.name])));
  if (!nodes) return fill(stage, loading(`Opening ${page.name}…`));
  const query = [state.quirks && "quirks", state.assets && "assets"].filter(Boolean).join("&");
  const onload = () => {
    if (nodes !== state.nodes) return;
    frame = new Frame(iframe, nodes);
    listen(frame);
    paint();
  };
  const iframe = h("iframe", { title: "The page", sandbox: "allow-same-origin", tabindex: -1, src: `/studio/frame?${query}` });
  iframe.addEventListener("load", onload, { once: true });
  fill(stage, iframe, pickBox, hoverBox);
}

const aimed = (number) => state.nodes[number].aim ?? number;

function listen({ document, window }) {
  const on = (type, listener) => document.addEventListener(type, listener, true);
  for (const type of ["click", "auxclick", "submit", "dragstart"]) on(type, (event) => event.preventDefault());
  on("mousemove", (event) => {
    const number = frame.numberAt(event);
    const node = number && aimed(number);
    if (node !== state.hover?.node) set({ hover: node ? { node } : null });
  });
  document.documentElement.addEventListener("mouseleave", () => set({ hover: null }));
  on("mousedown", (event) => event.shiftKey && event.preventDefault());
  on("mouseup", (event) => event.button === 0 && onPointed(event, window.getSelection()));
  on("scroll", placeBoxes);
  // Keys belong to the application, wherever the focus has got to.
  on("keydown", (event) => stage.dispatchEvent(new KeyboardEvent("keydown", event)) || event.preventDefault());
}

function onPointed(event, selection) {
  const part = squeezed(selection.toString());
  const number = part ? frame.numberOf(selection.getRangeAt(0).commonAncestorContainer) : frame.numberAt(event);
  const isOnScrollbar = event.clientX >= frame.document.documentElement.getBoundingClientRect().right && event.target.localName === "html";
  if (!number || isOnScrollbar) return;
  const node = aimed(number);
  selection.removeAllRanges();
  focusStage();
  if (event.altKey) return narrowAt(node);
  if (event.shiftKey) return widenAt({ node });
  select(node, part ? { part } : {});
  focusName();
}

function onkeydown(event) {
  if (!frame || event.target !== stage || event.ctrlKey || event.metaKey || event.altKey) return;
  const moves = { ArrowLeft: () => selectNext(-1), ArrowRight: () => selectNext(1), ArrowUp: selectParent, ArrowDown: selectChild };
  const move = moves[event.key] && (state.pick ? moves[event.key] : moves.ArrowRight);
  move?.();
  if (move || onSelectionKey(event)) event.preventDefault();
}

/** The next text or image that can be seen, in either direction. */
function selectNext(step) {
  const from = state.pick?.node;
  for (let number = (from ?? 0) + step; number > 0 && number < state.nodes.length; number += step) {
    const isNew = !from || !(holds(from, number) || holds(aimed(number), from));
    const isValue = isText(number) || state.nodes[number].tag === "img";
    if (isNew && isValue && frame.boxOf({ node: number })) return select(aimed(number));
  }
}

function paint() {
  const { active, preview } = state;
  const layer = (pattern) => ({
    marks: pattern.marks, ink: inkIndex(pattern.name), record: isRecord(pattern), strong: pattern.name === active && !preview,
  });
  // A link's address lies under its text, unless it is in focus.
  const shown = patterns().filter((pattern) => pattern.key || pattern.name === active)
    .sort((a, b) => !a.marks[0]?.attribute - !b.marks[0]?.attribute);
  const ink = preview?.pattern ? inkIndex(preview.pattern) : patterns().length % INKS.length;
  frame?.paint([
    ...(preview?.records ? [{ marks: preview.records, ink: (ink + 4) % INKS.length, record: true }] : []),
    ...shown.filter((pattern) => pattern.name !== preview?.pattern).map(layer).sort((a, b) => a.strong - b.strong),
    ...(preview ? [{ marks: preview.marks, ink, strong: true }] : []),
  ]);
}

function placeBoxes() {
  for (const [element, mark] of [[pickBox, state.pick], [hoverBox, state.hover]]) {
    const box = mark && frame?.boxOf(mark);
    element.hidden = !box;
    for (const side of box ? ["left", "top", "width", "height"] : []) element.style[side] = `${box[side]}px`;
    element.classList.toggle("at-top", box?.top < 20);
  }
  if (state.hover && state.nodes) fill(hoverBox.firstChild, nameOf(state.hover.node));
}

function drawCrumbs(crumbs) {
  const chain = state.pick ? chainTo(state.pick.node).slice(-12) : [];
  const hint = state.page && h("span.soft", "Click a value to name it, or drag over a part of a text.");
  const hadFocus = crumbs.contains(document.activeElement);
  fill(crumbs, !chain.length && hint, chain.map((node) =>
    h("button.quiet", {
      "aria-current": node === state.pick.node,
      onclick: () => set({ pick: { node }, hover: null }),
      onmouseenter: () => set({ hover: { node } }),
      onmouseleave: () => set({ hover: null }),
    }, nameOf(node))));
  crumbs.scrollLeft = crumbs.scrollWidth;
  if (hadFocus) crumbs.lastChild?.focus?.();
}
