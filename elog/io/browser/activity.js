// Runs before a page's own scripts, and keeps count of what they have under way.
(() => {
  const LONGEST_TIMER = 1500;
  const DEEPEST_TIMER = 3; // a timer that keeps setting itself is a clock, not a wait
  const timers = new Set();
  const passwords = new WeakSet();
  let [requests, changes, depth, left] = [0, 0, 0, -Infinity];

  const around = (owner, name, apply) => (owner[name] = new Proxy(owner[name], { apply }));
  const counted = (call, self, args) => {
    const promise = Reflect.apply(call, self, args);
    requests++;
    return promise.finally(() => requests--);
  };
  around(window, "fetch", counted);
  around(Response.prototype, "json", counted);
  around(Response.prototype, "text", counted);
  around(XMLHttpRequest.prototype, "send", (send, request, args) => {
    Reflect.apply(send, request, args);
    if (request.readyState === XMLHttpRequest.DONE) return;
    requests++;
    // Opening it again cancels it without an event.
    const watch = setInterval(() => request.readyState % 4 === 0 && done(), 100);
    const done = () => {
      clearInterval(watch);
      request.removeEventListener("loadend", done);
      requests--;
    };
    request.addEventListener("loadend", done);
  });

  around(window, "setTimeout", (set, _, [callback, delay, ...args]) => {
    if (typeof callback !== "function") return set(callback, delay, ...args);
    const level = depth + 1;
    const timer = set(() => {
      timers.delete(timer);
      depth = level;
      try {
        callback.apply(window, args);
      } finally {
        depth = 0;
      }
    }, delay);
    if (!(delay > LONGEST_TIMER) && level <= DEEPEST_TIMER) timers.add(timer);
    return timer;
  });
  around(window, "clearTimeout", (clear, _, [timer]) => {
    timers.delete(timer);
    clear(timer);
  });

  const leave = () => (left = performance.now());
  around(window, "open", (open, _, args) => (leave(), open(...args)));
  window.navigation?.addEventListener("navigate", (event) => event.destination.sameDocument || leave());

  new MutationObserver((records) => {
    for (const { type, oldValue, target } of records) {
      if (type !== "attributes") changes++;
      else if (oldValue === "password") passwords.add(target); // "show password" makes it a text field
    }
  }).observe(document, {
    childList: true,
    characterData: true,
    subtree: true,
    attributeFilter: ["type"],
    attributeOldValue: true,
  });

  const report = () => ({
    state: document.readyState,
    requests,
    changes,
    timers: timers.size,
    leaving: performance.now() - left < 1000,
  });
  const isSecret = (input) =>
    input.type === "password" || passwords.has(input) || /password|one-time-code|cc-(number|csc)/.test(input.autocomplete);
  Object.defineProperty(window, Symbol.for("elog.activity"), { value: { report, isSecret } });
})();
