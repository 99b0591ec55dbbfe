// Questions about the page's tree. A node is its number, and its descendants are the numbers up to its `end`.

import { state } from "./state.js";

export const isText = (number) => state.nodes[number].tag === undefined;
export const holds = (outer, inner) => outer <= inner && inner < state.nodes[outer].end;
export const squeezed = (text) => text.replace(/\s+/g, " ").trim();

export function* childrenOf(number) {
  const { nodes } = state;
  for (let child = number + 1; child < nodes[number].end; child = nodes[child].end) yield child;
}

/** From the root element down to the node. */
export function chainTo(number) {
  const chain = [];
  for (; number; number = state.nodes[number].parent) chain.unshift(number);
  return chain;
}

/** As a selector would name it. */
export function nameOf(number) {
  const { tag, attributes } = state.nodes[number];
  if (isText(number)) return "text";
  const [first] = (attributes.class ?? "").trim().split(/\s+/);
  return tag + (first ? `.${first}` : attributes.id ? `#${attributes.id}` : "");
}

/** Whether a mark is at the node, or at one that wraps it and nothing else. */
export function isAt(mark, number) {
  const [outer, inner] = [Math.min(mark.node, number), Math.max(mark.node, number)];
  return outer === inner || (state.nodes[outer].end === state.nodes[inner].end && chainTo(inner).at(outer - inner - 1) === outer);
}

export const covers = (mark, number) => mark.node <= number && number < state.nodes[mark.last ?? mark.node].end;
