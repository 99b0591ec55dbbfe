// Reports what a person does, with the tree as it was before the page reacted. A password never leaves the page.
(freeze) => {
  const CONTROLS = "a, area, button, input, select, textarea, label, summary, [onclick], [role=button], [role=link], " +
    "[role=tab], [role=menuitem], [role=option], [role=checkbox], [role=switch], [contenteditable]";
  const KEYS = ["Enter", "Escape", "ArrowDown", "ArrowUp"];
  const { isSecret, report } = window[Symbol.for("elog.activity")];
  const send = (message) => void window.elogRecord(message).catch(() => {});
  const on = (type, listener) => addEventListener(type, (event) => event.isTrusted && listener(event), true);
  const source = (event) => event.composedPath().find((node) => node instanceof Element);
  const isBox = (element) => element.matches("input[type=checkbox], input[type=radio]");
  const isField = (element) =>
    element.isContentEditable ||
    element.matches("textarea, input:not([type=checkbox], [type=radio], [type=submit], [type=button], [type=reset], [type=image], [type=file])");
  const keys = new WeakMap();
  let [pressed, typing, bottom] = [null, null, null];

  const about = (element) => {
    if (!keys.has(element)) keys.set(element, String(Math.random()));
    const { markup, elements } = freeze();
    return { key: keys.get(element), markup, id: elements.indexOf(element) };
  };
  const step = (message) => {
    typing = bottom = null;
    send(message);
  };

  on("pointerdown", (event) => {
    const control = event.composedPath().find((node) => node instanceof Element && node.matches(CONTROLS));
    const element = control ?? source(event);
    const meant = element.control ?? element; // a label stands for its field, whose change is reported
    pressed = null;
    if (event.button || isBox(meant) || meant.matches("html, body, select, [type=file]") || element.control) return;
    const box = element.getBoundingClientRect();
    const isMap = element.matches("canvas, input[type=image]") || source(event).matches("img[ismap]");
    const at = isMap ? [Math.round(event.clientX - box.x), Math.round(event.clientY - box.y)] : null;
    const isPlain = !control && !isMap && getComputedStyle(element).cursor !== "pointer";
    pressed = { x: event.clientX, y: event.clientY, isPlain, message: { kind: "click", at, ...about(element) } };
  });
  on("pointerup", (event) => {
    if (!pressed || Math.hypot(event.clientX - pressed.x, event.clientY - pressed.y) > 8) return;
    const { message, isPlain } = pressed;
    const { changes } = report();
    pressed = null;
    step(message);
    if (!isPlain) return;
    setTimeout(() => {
      const now = report();
      const isIdle = now.changes === changes && !now.requests && !now.leaving;
      if (isIdle && shape(freeze().markup) === shape(message.markup)) send({ kind: "idle", key: message.key });
    }, 300);
  });
  const shape = (markup) => markup.replace(/ value="[^"]*"/g, "");
  on("dblclick", () => send({ kind: "double" }));

  on("input", (event) => {
    const element = source(event);
    if (!isField(element)) return;
    const secret = element.matches("input") && isSecret(element);
    const value = secret ? null : (element.value ?? element.innerText);
    step({ kind: "set", value, ...(typing === element ? { key: keys.get(element) } : about(element)) });
    typing = element;
  });
  // `input`, as `change` does not leave a shadow root.
  on("input", (event) => {
    const element = source(event);
    if (isBox(element)) step({ kind: "check", value: element.checked, ...about(element) });
    else if (element.matches("[type=file]")) step({ kind: "upload" });
    else if (element.matches("select")) {
      const isClear = (option) => [...element.options].filter((o) => [o.label, o.value].includes(option.label)).length === 1;
      const value = [...element.selectedOptions].map((option) => (isClear(option) ? option.label : option.value));
      step({ kind: "select", value, ...about(element) });
    }
  });

  on("keydown", (event) => {
    const element = source(event);
    if (event.isComposing) return;
    const isWriting = element.matches("textarea") || element.isContentEditable;
    const isButton = !isField(element) && !isBox(element) && !element.matches("select") && element.matches(CONTROLS);
    if (isButton && (event.key === "Enter" || (event.key === " " && !element.matches("a")))) {
      step({ kind: "click", at: null, ...about(element) });
    } else if (event.key === "Escape" || (KEYS.includes(event.key) && isField(element) && !isWriting)) {
      step({ kind: "press", value: event.key, ...about(element) });
    } else if (event.key === "Enter" && element.form && !isWriting && !element.matches("select")) {
      step({ kind: "press", value: event.key, ...about(element) });
    }
  });

  // Scrolling is a step only where it loads more.
  on("scroll", (event) => {
    const { scrollTop, scrollHeight } = document.scrollingElement;
    if (event.target === document && scrollTop + 2 * innerHeight >= scrollHeight) bottom ??= scrollHeight;
  });
  new MutationObserver(() => {
    if (bottom !== null && document.scrollingElement.scrollHeight > bottom) step({ kind: "scroll" });
  }).observe(document, { childList: true, subtree: true });

  for (const name of ["confirm", "prompt"]) {
    const ask = window[name];
    window[name] = (text, ...more) => {
      const answer = ask(text, ...more) ?? false;
      const secret = typeof answer === "string" && /pass(word|phrase|code)|\bpin\b/i.test(text);
      send({ kind: "dialog", value: secret ? null : answer });
      return name === "prompt" && answer === false ? null : answer;
    };
  }
}
