import { empty } from "../shell/widgets.js";

export function mount(root) {
  root.replaceChildren(empty("Console", "There is nothing to show."));
}
