// What a flow does to an element by DOM events. It is called with the element, an operation and its argument.
(element, [operation, argument]) => {
  const fire = (type, Kind = Event, more = {}) =>
    element.dispatchEvent(new Kind(type, { bubbles: true, cancelable: true, composed: true, ...more }));
  const changed = () => (fire("input"), fire("change"));
  const need = (holds, message) => {
    if (!holds) throw message;
  };
  const enabled = () => need(!element.matches(":disabled"), "it is disabled");
  const isText = () =>
    element.matches("textarea, input:not([type=checkbox], [type=radio], [type=file])") || element.isContentEditable;
  const form = () => (element instanceof HTMLFormElement ? element : (element.form ?? element.closest("form")));
  const spaced = (text) => text.replace(/\s+/g, " ").trim();

  const operations = {
    click({ at, count }) {
      enabled();
      const box = element.getBoundingClientRect();
      const [x, y] = at ?? [box.width / 2, box.height / 2];
      for (let detail = 1; detail <= count; detail++) {
        const where = { clientX: box.x + x, clientY: box.y + y, detail, view: window };
        fire("pointerdown", PointerEvent, where);
        if (fire("mousedown", MouseEvent, where)) element.focus?.();
        fire("pointerup", PointerEvent, where);
        fire("mouseup", MouseEvent, where);
        fire("click", MouseEvent, where);
        if (detail === 2) fire("dblclick", MouseEvent, where);
      }
    },
    hover() {
      for (const type of ["pointerover", "pointerenter", "mouseover", "mouseenter", "mousemove"]) fire(type, MouseEvent);
    },
    field() {
      need(isText(), "it is not a text field");
      enabled();
      return {
        secret: element.matches("input") && window[Symbol.for("elog.activity")].isSecret(element),
        typed: !/^(date|time|month|week|datetime-local|color|range)$/.test(element.type),
      };
    },
    set(value) {
      element.focus();
      if (element.isContentEditable) element.textContent = value;
      // Through the prototype: React hides the element's own setter, and would miss the change.
      else Reflect.set(Object.getPrototypeOf(element), "value", value, element);
      changed();
    },
    get() {
      if (element.matches("select")) return [...element.selectedOptions].map((option) => option.value).join(", ");
      return element.matches("input, textarea") ? element.value : spaced(element.innerText ?? element.textContent);
    },
    select(wanted) {
      need(element.matches("select"), "it is not a <select>");
      need(element.multiple || wanted.length === 1, "it takes one option");
      enabled();
      const options = [...element.options].filter((option) => !option.matches(":disabled"));
      const chosen = wanted.map((name) => {
        const option = options.find((o) => o.value === name) ?? options.find((o) => spaced(o.label) === spaced(name));
        need(option, `it has no option "${name}", only: ${options.slice(0, 20).map((o) => spaced(o.label)).join(", ")}`);
        return option;
      });
      for (const option of element.options) option.selected = chosen.includes(option);
      changed();
    },
    checked() {
      const box = element.control ?? element;
      need(box.matches("[type=checkbox], [type=radio], [aria-checked]"), "it is not a checkbox or a radio button");
      return box.checked ?? box.ariaChecked === "true";
    },
    submit() {
      need(form(), "it is not in a form");
      const buttons = "button:not([type=button], [type=reset]), input[type=submit], input[type=image]";
      const isOwn = (button) => button.form === form();
      const button = element.matches(buttons) ? element : [...form().getRootNode().querySelectorAll(buttons)].find(isOwn);
      const wrong = form().noValidate || button?.formNoValidate ? null : form().querySelector(":invalid:not(fieldset)");
      need(!wrong, `the form refuses its field "${wrong?.name}": ${wrong?.validationMessage}`);
      HTMLFormElement.prototype.requestSubmit.call(form(), button);
    },
    scroll() {
      const box = element === document.documentElement ? document.scrollingElement : element;
      if (box === element && box !== document.scrollingElement) element.scrollIntoView({ block: "center" });
      box.scrollTo({ top: box.scrollHeight, behavior: "instant" });
    },
    height: () => element.scrollHeight,
    link() {
      const link = element.closest("a[href]") ?? (element.querySelectorAll("a[href]").length === 1 && element.querySelector("a[href]"));
      const isPlain = link && /^https?:/.test(link.href) && !link.getAttribute("href").startsWith("#");
      return isPlain ? link.href : null;
    },
    highlight() {
      element.scrollIntoView({ block: "nearest" });
      element.animate({ outline: ["3px solid magenta", "3px solid magenta"] }, 4000);
    },
  };
  try {
    return { value: operations[operation](argument) };
  } catch (refusal) {
    if (typeof refusal !== "string") throw refusal;
    return { refusal };
  }
}
