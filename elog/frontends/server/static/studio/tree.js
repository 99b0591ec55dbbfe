// The page's tree. Only the rows in view exist, so its size does not matter.

import { fill, h } from "../shell/dom.js";
import { icon } from "../shell/icons.js";
import { onSelectionKey, select } from "./gestures.js";
import { chainTo, childrenOf, isText, nameOf, squeezed } from "./nodes.js";
import { inkOf, patterns, set, state, watch } from "./state.js";

const ROW = 22;
const INDENT = 10;
const open = new Set();
let rows = [];
let owners = new Map();
const sheet = h(".sheet", { role: "none" });
const tree = h(".tree", { role: "tree", tabindex: 0, "aria-label": "Tree", onscroll: draw, onkeydown, onmouseleave: () => set({ hover: null }) }, sheet);

export function treePane() {
  watch("nodes", () => {
    open.clear();
    const body = state.nodes?.findIndex((node) => node.tag === "body");
    for (const node of body > 0 ? [...chainTo(body), ...childrenOf(body)] : [1]) open.add(node);
    list();
  });
  watch("pick", () => state.pick ? reveal(state.pick.node) : draw());
  watch("view", () => {
    owners = new Map(patterns().flatMap(({ name, marks }) => marks.map((mark) => [mark.node, name])).reverse());
    draw();
  });
  new ResizeObserver(draw).observe(tree);
  return h("section.pane.tree-pane", h("header", h("h3", "Tree")), tree);
}

/** An element that holds one text shows it in its own row. */
const ownText = (node) => state.nodes[node].end === node + 2 && isText(node + 1);
const hasRows = (node) => state.nodes[node].end > node + 1 && !ownText(node);

function list() {
  const { nodes } = state;
  const depths = [-1];
  rows = [];
  for (let node = 1; node < (nodes?.length ?? 0); node = open.has(node) && hasRows(node) ? node + 1 : nodes[node].end) {
    rows.push({ node, depth: (depths[node] = depths[nodes[node].parent] + 1) });
  }
  sheet.style.height = `${rows.length * ROW}px`;
  draw();
}

function reveal(node) {
  for (const above of chainTo(node).slice(0, -1)) open.add(above);
  list();
  const index = rows.findLastIndex((row) => row.node <= node);
  const top = index * ROW;
  if (top < tree.scrollTop || top > tree.scrollTop + tree.clientHeight - 2 * ROW) tree.scrollTop = top - tree.clientHeight / 2;
  draw();
  tree.scrollLeft = rows[index].depth * INDENT - 60;
}

function toggle(node) {
  if (!open.delete(node)) open.add(node);
  list();
}

const current = () => (state.pick ? rows.findLastIndex((row) => row.node <= state.pick.node) : -1);

function draw() {
  const first = Math.max(0, Math.floor(tree.scrollTop / ROW) - 5);
  const shown = state.nodes ? rows.slice(first, first + tree.clientHeight / ROW + 10) : [];
  const selected = rows[current()]?.node;
  sheet.style.width = `${Math.max(0, ...shown.map((row) => row.depth)) * INDENT + 200}px`;
  fill(sheet, shown.map(({ node, depth }, index) => {
    const text = isText(node) ? state.nodes[node].text : ownText(node) && state.nodes[node + 1].text;
    const owner = owners.get(node) ?? (ownText(node) && owners.get(node + 1));
    return h(".node", {
      id: `node-${node}`, role: "treeitem", "aria-level": depth + 1, "aria-selected": node === selected,
      "aria-expanded": hasRows(node) ? open.has(node) : null,
      style: { top: `${(first + index) * ROW}px`, "padding-left": `${depth * INDENT + 4}px` },
      onclick: (event) => (event.target.closest(".twist") && hasRows(node) ? toggle(node) : select(node)),
      onmouseenter: () => set({ hover: { node } }),
    }, h("span.twist", hasRows(node) && icon("chevron")), owner && h("i.dot", { style: inkOf(owner), title: owner }),
    !isText(node) && h("span.tag", nameOf(node)), text && h("span.clip", squeezed(text.slice(0, 200))));
  }));
  tree.setAttribute("aria-activedescendant", selected ? `node-${selected}` : "");
}

function onkeydown(event) {
  const index = current();
  const node = rows[index]?.node;
  const go = (to) => rows[to] && select(rows[to].node);
  const move = {
    ArrowDown: () => go(index + 1),
    ArrowUp: () => go(index - 1),
    Home: () => go(0),
    End: () => go(rows.length - 1),
    ArrowRight: () => (node && hasRows(node) && !open.has(node) ? toggle(node) : go(index + 1)),
    ArrowLeft: () => node && (hasRows(node) && open.has(node) ? toggle(node) : state.nodes[node].parent && select(state.nodes[node].parent)),
  }[event.key];
  move?.();
  if (move || onSelectionKey(event)) event.preventDefault();
}
