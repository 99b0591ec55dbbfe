// Walks the live tree, as it is rendered, into the markup that elog/engine/dom/parser.py reads back.
// An element's id is its index in `elements`, which is its place in document order.
// With a `gauge` from measure.js, the same walk takes the page's layout.
(gauge) => {
  const VOID = new Set("area base br col embed hr img input link meta source track wbr".split(" "));
  const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;", "\0": "\ufffd" };
  const escape = (text, special) => text.replace(special, (char) => ENTITIES[char]);
  const content = (text) => escape(text, /[&<\r\0]/g);
  // Through the prototypes, as a form's fields hide its properties: <input name="attributes">.
  const getter = (type, name) => {
    const get = Object.getOwnPropertyDescriptor(type.prototype, name).get;
    return (node) => get.call(node);
  };
  const [typeOf, childrenOf] = ["nodeType", "childNodes"].map((name) => getter(Node, name));
  const [nameOf, attributesOf, shadowOf] = ["localName", "attributes", "shadowRoot"].map((name) => getter(Element, name));
  const secrets = window[Symbol.for("elog.activity")]?.isSecret ?? ((input) => input.type === "password");

  const attributes = (element) => {
    const found = new Map();
    for (const { name, value } of attributesOf(element)) found.set(name, value);
    const flag = (name, on) => (on ? found.has(name) || found.set(name, "") : found.delete(name));
    if (element instanceof HTMLOptionElement) flag("selected", element.selected);
    if (element instanceof HTMLInputElement) {
      if (secrets(element)) found.delete("value");
      else if (element.type === "checkbox" || element.type === "radio") flag("checked", element.checked);
      else if (element.value || found.has("value")) found.set("value", element.value);
    }
    let text = "";
    for (const [name, value] of found) {
      if (/^[^\s"'<>/=\0]+$/.test(name)) text += ` ${name}="${escape(value, /[&<>"\r\0]/g)}"`;
    }
    return text;
  };

  const rendered = (element) => {
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    return assigned.length ? assigned : childrenOf(shadowOf(element) ?? element);
  };

  const root = document.documentElement ?? document.createElement("html");
  const isHtml = root instanceof HTMLHtmlElement;
  const elements = [root];
  let markup = `<!--elog frozen 1--><!doctype html><html${isHtml ? attributes(root) : ""}>`;
  const pending = ["</html>"];
  const push = (nodes, inert, foreign, parent) => {
    for (let index = nodes.length; index--; ) pending.push({ node: nodes[index], inert, foreign, parent });
  };
  push(isHtml ? childrenOf(root) : [root], false, false, gauge?.element(root, "html", root.isConnected ? undefined : null));
  while (pending.length) {
    const next = pending.pop();
    if (typeof next === "string") {
      markup += next;
      continue;
    }
    const { node, inert, foreign, parent } = next;
    const type = typeOf(node);
    if (type === 3 || type === 4) {
      markup += content(node.data);
      gauge?.text(node, parent);
    } else if (type === 8) markup += `<!--${node.data.replace(/(--!?|^-?)>/g, "$1&gt;")}-->`;
    else if (type === 1) {
      const name = /^[a-z][^\s/<>\0]*$/i.test(nameOf(node)) ? nameOf(node) : "span";
      if (!inert) elements.push(node);
      const measured = inert ? null : gauge?.element(node, name, parent);
      markup += `<${name}${attributes(node)}${VOID.has(name) ? "/" : ""}>`;
      if (VOID.has(name)) continue;
      pending.push(`</${name}>`);
      if (node instanceof HTMLTextAreaElement) markup += content(node.value);
      else if (name === "template") push(foreign ? [] : (node.content?.childNodes ?? []), true, foreign, null);
      else push(rendered(node), inert, foreign || name === "svg" || name === "math", measured);
    }
  }
  // What forms need, and the tree does not show: the page's encoding, and the controls that lie outside their form.
  const charset = getter(Document, "characterSet")(document);
  const numbered = elements.filter((element) => nameOf(element) !== "base"); // one may be added when the page is saved
  const owners = numbered.flatMap((element, place) => {
    const isControl = /^(input|select|textarea|button)$/.test(nameOf(element));
    const isApart = isControl && element.form && element.form !== element.closest("form") && !element.hasAttribute("form");
    return isApart ? [`${place}:${numbered.indexOf(element.form)}`] : [];
  });
  const notes = [charset !== "UTF-8" && `charset=${charset}`, owners.length && `owners=${owners}`].filter(Boolean);
  if (notes.length) markup += `<!--elog ${notes.join(" ")}-->`;
  return { markup: markup.toWellFormed(), layout: gauge?.comment(), url: location.href, elements };
}
