/* exported html, shape, prose, badge, button, tabs */
// Building elements. Strings always become text, never markup.

/** @typedef {Node | string | null | false | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * A sentence in which backticks enclose code.
 * @param {string} text
 */
function prose(text) {
  return html("span", {}, ...text.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part)));
}

/** @param {string} verdict */
function badge(verdict) {
  return html("span", { class: `badge ${verdict}` }, verdict);
}

/**
 * @param {string} label
 * @param {() => void} act
 * @param {Attributes} attributes
 */
function button(label, act, attributes = {}) {
  const element = html("button", attributes, label);
  element.addEventListener("click", act);
  return element;
}

/**
 * Each view is built when it is first chosen.
 * @param {[string, () => Node][]} views
 */
function tabs(views) {
  const panel = html("div", { role: "tabpanel" });
  /** @type {Node[]} */
  const built = [];
  /** @param {number} chosen */
  const choose = (chosen) => {
    buttons.forEach((tab, at) => tab.setAttribute("aria-selected", String(at === chosen)));
    panel.replaceChildren((built[chosen] ??= views[chosen][1]()));
  };
  const buttons = views.map(([name], at) => button(name, () => choose(at), { role: "tab" }));
  choose(0);
  return html("div", {}, html("div", { role: "tablist" }, ...buttons), panel);
}
