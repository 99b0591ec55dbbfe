// The conditions that the selected node suggests for a pattern, each with the matches that it would leave.

import { api } from "../shell/api.js";
import { h } from "../shell/dom.js";
import { attempt, badge, dialog, empty, load } from "../shell/widgets.js";
import { report } from "./gestures.js";
import { applyEdit } from "./session.js";
import { labelOf, set, work } from "./state.js";

export function conditionsDialog(pattern, node) {
  const [list, asked] = [h(".choices.conditions"), work()];
  const { close, closed } = dialog(`Keep only the ${labelOf(pattern)} that…`, list);
  closed.then(() => set({ preview: null }));
  const row = (offer) => {
    const preview = () => set({ preview: { pattern, marks: offer.marks } });
    const onclick = () => attempt(() => {
      close();
      applyEdit(asked.text, offer.text);
      report(pattern, offer);
    });
    return h("button.quiet", { onclick, onmouseenter: preview, onfocus: preview },
      badge(offer.kind), h("span.grow.clip", offer.label), h("small", `keeps ${offer.after} of ${offer.before}`));
  };
  load(list, async () => {
    const offers = await api("conditions", { work: asked, pattern, node });
    return offers.length ? offers.map(row) : empty("No condition fits", "Point at a match, at something inside one, or at a caption near one.");
  });
}
