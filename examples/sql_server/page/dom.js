// Making elements, and bringing those on the page up to date.

export const byId = id => document.getElementById(id);

// Strings become text nodes, so that no name or id is ever read as markup.
function make(namespace, tag, attributes, children) {
  const made = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? {class: attributes} : attributes)) {
    if (value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children.filter(child => child !== false && child !== ""));
  return made;
}
export const html = (tag, attributes, ...children) => make("http://www.w3.org/1999/xhtml", tag, attributes, children);
export const svg = (tag, attributes, ...children) => make("http://www.w3.org/2000/svg", tag, attributes, children);

// Changes only what differs, and never moves the row that has the selection or the focus, since
// either would be lost. Rows are matched by "data-key", and other nodes by their place.
export function show(parent, ...wanted) {
  const keyed = nodes => {
    const seen = new Map();
    return nodes.map(node => {
      const key = node.nodeName + (node.dataset?.key ?? "");
      seen.set(key, (seen.get(key) ?? 0) + 1);
      return [`${seen.get(key)} ${key}`, node];
    });
  };
  const old = new Map(keyed([...parent.childNodes]));
  const nodes = keyed(wanted).map(([key, node]) => {
    const kept = old.get(key);
    old.delete(key);
    return kept ? patch(kept, node) : node;
  });
  for (const gone of old.values()) gone.remove();

  const selection = getSelection();
  const inUse = selection.isCollapsed ? document.activeElement : selection.anchorNode;
  const pinned = nodes.find(node => node.contains(inUse));
  let next = null;
  for (const node of nodes.reverse()) {
    if (node !== pinned && (node.parentNode !== parent || node.nextSibling !== next)) parent.insertBefore(node, next);
    next = node;
  }
}

function patch(node, wanted) {
  if (node instanceof Text) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return node;
  }
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const {name, value} of wanted.attributes) {
    if (name === "style") node.style.cssText = value;  // The page's policy forbids setting it as text.
    else if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  show(node, ...wanted.childNodes);
  return node;
}
