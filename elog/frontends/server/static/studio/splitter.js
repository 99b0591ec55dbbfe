import { h } from "../shell/dom.js";

/** A handle that sets one of the layout's sizes, by dragging or by the arrow keys. It grows against `sign`. */
export function splitter(layout, size, axis, sign) {
  const now = () => parseFloat(getComputedStyle(layout).getPropertyValue(size));
  const resize = (pixels) => layout.style.setProperty(size, `${Math.max(120, Math.min(pixels, 0.6 * (axis === "X" ? innerWidth : innerHeight)))}px`);
  const onpointerdown = (down) => {
    const start = now();
    handle.setPointerCapture(down.pointerId);
    handle.onpointermove = (move) => resize(start + sign * (move[`client${axis}`] - down[`client${axis}`]));
  };
  const onkeydown = ({ key }) => resize(now() + sign * ({ ArrowLeft: -24, ArrowUp: -24, ArrowRight: 24, ArrowDown: 24 }[key] ?? 0));
  const handle = h(".splitter", {
    role: "separator", tabindex: 0, "aria-label": "Resize", "aria-orientation": axis === "X" ? "vertical" : "horizontal",
    onpointerdown, onkeydown, onlostpointercapture: () => (handle.onpointermove = null),
  });
  return handle;
}
