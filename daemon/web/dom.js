// All text from the daemon reaches the page through here, as text nodes. Nothing is parsed as markup.

export function byId(id) {
  return document.getElementById(id);
}

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Leaves what did not change alone, so that a selection, a tooltip or a click outlives a poll.
export function fill(parent, ...children) {
  children.forEach((child, index) => {
    const fresh = typeof child === "string" ? document.createTextNode(child) : child;
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(fresh);
    } else if (old.nodeType === Node.ELEMENT_NODE && old.cloneNode().isEqualNode(fresh.cloneNode())) {
      fill(old, ...fresh.childNodes);
    } else if (!old.isEqualNode(fresh)) {
      old.replaceWith(fresh);
    }
  });
  while (parent.childNodes.length > children.length) {
    parent.lastChild.remove();
  }
}

// Runs `draw`, and gives the focus back to the element with the same data-focus, wherever that now is.
export function keepFocus(draw) {
  const before = document.activeElement;
  const key = before && before.dataset.focus;
  const section = key && before.closest("section");
  draw();
  if (key && document.activeElement !== before) {
    const same = [...section.querySelectorAll("[data-focus]")].find((node) => node.dataset.focus === key);
    (same || section).focus({ preventScroll: true });
  }
}

// `key` is for keepFocus(), and `data` adds to the dataset.
export function button(key, text, className, data = {}) {
  const node = element("button", { type: "button", className }, text);
  Object.assign(node.dataset, { focus: key, ...data });
  return node;
}

// `choices` are [value, label] pairs.
export function fillSelect(select, choices, chosen) {
  fill(select, ...choices.map(([value, label]) => element("option", { value }, label)));
  if (select.value !== chosen) {
    select.value = chosen;
  }
}

// Shows control characters and changes of writing direction as escapes.
export function visible(text) {
  return text.replace(/[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0).toString(16)}}`);
}
