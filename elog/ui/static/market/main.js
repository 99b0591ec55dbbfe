import { empty } from "../shell/widgets.js";

export function mount(root) {
  root.replaceChildren(empty("Market", "There is nothing to show."));
}
