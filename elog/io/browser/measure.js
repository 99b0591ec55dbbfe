// Notes where the browser draws each element and text that freeze.js meets, as elog/engine/dom/geometry.py reads it.
() => {
  const [INLINE, CLIPS, UNSEEN, PREFORMATTED] = [1, 2, 4, 16];
  const [PAGE, FIXED] = [0, -1];
  // Through the prototype, as a form's fields hide its properties.
  const { getBoundingClientRect, checkVisibility } = Element.prototype;
  const [range, styles, elements, lines] = [document.createRange(), new Map(), [], []];
  const [scrollLeft, scrollTop] = [window.scrollX, window.scrollY];
  const rounded = (number) => Math.round(number * 100) / 100;
  const place = (rect) => [rect.left + scrollLeft, rect.top + scrollTop, rect.width, rect.height].map(rounded);
  let count = 0;

  const styleNumber = (style) => {
    // A line through an element also runs through its children, whose own property does not say so.
    const decoration = style.getPropertyValue("-webkit-text-decorations-in-effect") || style.textDecorationLine;
    const key = `["${[style.fontSize, style.fontWeight, style.color, decoration, style.direction].join('","')}"]`;
    if (!styles.has(key)) styles.set(key, styles.size);
    return styles.get(key);
  };

  return {
    // Gives what the element's children need to know of it, or null where none of them is drawn.
    element(node, name, parent) {
      if (name === "base") return null; // it may be added when the page is saved, so it is not counted
      const number = count++;
      if (parent) parent.children++;
      const style = parent !== null && getComputedStyle(node);
      if (!style || style.display === "none") return null;
      const { display, position } = style;
      const hasBox = display !== "contents";
      if (hasBox && !checkVisibility.call(node)) return null;

      const isShut = style.contentVisibility === "hidden" || (name === "details" && !node.open);
      const isVisible = style.visibility === "visible";
      const own = { frame: PAGE, anchor: PAGE, ...parent, number, children: 0, showsText: isVisible && !isShut };
      if (!hasBox) {
        own.showsText &&= parent.showsText;
        if (own.showsText) elements.push([number, styleNumber(style), own.frame, INLINE]);
        return own;
      }
      if (position === "fixed") own.frame = FIXED;
      else if (position === "absolute") own.frame = own.anchor;
      const box = place(getBoundingClientRect.call(node));
      let flags = display === "inline" ? INLINE : 0;
      if (name !== "html" && name !== "body") {
        const [left, top, width, height] = box;
        const isLeftOut = left < 0 && left + width <= 0 && style.direction === "ltr";
        const isOffPage = own.frame <= PAGE && width > 0 && height > 0 && (isLeftOut || top + height <= 0);
        const isCutAway = position === "absolute" && /^rect\(([01]px,? ?){4}\)/.test(style.clip);
        if (style.opacity === "0" || isOffPage || isCutAway) flags |= UNSEEN;
        else if (!flags && (style.overflowX !== "visible" || style.contentVisibility === "auto")) flags |= CLIPS;
      }
      if (/^(pre|break-spaces)/.test(style.whiteSpace)) flags |= PREFORMATTED;
      elements.push([number, styleNumber(style), own.frame, flags, ...(isVisible ? box : [])]);
      if (flags & UNSEEN || (flags & CLIPS && isVisible)) own.frame = number;
      // What is positioned absolutely escapes the frames between it and the element that it is anchored to.
      if (position !== "static" || flags & UNSEEN || style.transform !== "none") own.anchor = own.frame;
      return own;
    },

    text(node, parent) {
      if (!parent?.showsText || !/\S/.test(node.data)) return;
      range.selectNodeContents(node);
      const rects = range.getClientRects();
      for (let index = 0; index < rects.length; index++) {
        if (rects[index].width && rects[index].height) lines.push([parent.number, parent.children, ...place(rects[index])]);
      }
    },

    // Without JSON.stringify, which some pages' libraries change.
    comment() {
      const rows = (list) => `[${list.map((row) => `[${row}]`)}]`;
      const tables = `"styles":[${[...styles.keys()]}],"elements":${rows(elements)},"lines":${rows(lines)}`;
      return `<!--elog layout 1 {"count":${count},${tables}}-->`;
    },
  };
}
