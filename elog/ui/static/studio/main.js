import { empty } from "../shell/widgets.js";

export function mount(root) {
  root.replaceChildren(empty("Studio", "There is nothing to show."));
}
