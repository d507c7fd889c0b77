// Elements and controls. Strings become text nodes, and nothing here parses markup.
"use strict";

const byId = (id) => document.getElementById(id);

// Controls and direction marks are spelt out: unseen, they make code read as it does not run.
const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const spell = (text) => text.replace(UNSEEN, (mark) => `\\u{${mark.codePointAt(0).toString(16)}}`);

/** Replaces what `node` holds. Lists are flattened; null, undefined and false are passed over. */
function fill(node, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) {
      fragment.append(child instanceof Node ? child : spell(String(child)));
    }
  }
  node.replaceChildren(fragment);
  return node;
}

function dress(node, classes, children) {
  const hasAttributes = children[0]?.constructor === Object;
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(hasAttributes ? children.shift() : {})) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  return fill(node, children);
}

/** `html("td.number", {title: "..."}, "text", child)`. The attributes may be left out. */
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElement(tag), classes, children);
}

function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

const quiet = (...text) => html("p.quiet", text);
const prose = (text) => html("div.prose", text);
const button = (selector, label, onclick) => html(selector, { type: "button", onclick }, label);

/** A labelled menu of `[value, name]` pairs, which keeps `state[key]`. */
function menu(label, choices, state, key, changed) {
  const onchange = ({ target }) => {
    state[key] = choices[target.selectedIndex][0];
    changed();
  };
  const option = ([value, name]) => html("option", { selected: value === state[key] }, name);
  return html("label", label, html("select", { name: key, onchange }, choices.map(option)));
}

/** Its body is made when it is first opened. */
function fold(summary, body, isOpen = false) {
  const details = html("details", { open: isOpen }, html("summary", summary));
  const add = () => details.append(html("div.folded", body()));
  if (isOpen) add();
  else details.addEventListener("toggle", add, { once: true });
  return details;
}

/** A column whose name starts with "#" holds numbers. */
function table(columns, rows) {
  const kind = (place) => (columns[place].startsWith("#") ? ".number" : "");
  const head = (name, place) => html(`th${kind(place)}`, { scope: "col" }, name.replace(/^#/, ""));
  const row = (cells) =>
    html(
      "tr",
      cells.map((cell, place) => html(`td${kind(place)}`, { "data-name": columns[place] }, cell)),
    );
  const header = html("thead", html("tr", columns.map(head)));
  return html("div.scroll", html("table", header, html("tbody", rows.map(row))));
}

/** Previous and next, for `total` things. It calls `turn(from, to)` at once and at each turn. */
function pager(noun, total, size, turn) {
  const place = html("span", { "aria-live": "polite" });
  let from = 0;
  const step = (by) => {
    if (by && (from + by < 0 || from + by >= total)) return;
    from += by;
    const to = Math.min(from + size, total);
    fill(place, `${noun} ${from + 1}–${to} of ${total}`);
    // A disabled button would drop the keyboard's focus.
    back.ariaDisabled = from === 0;
    next.ariaDisabled = to === total;
    turn(from, to);
  };
  const arrow = (mark, name, by) =>
    html(
      "button",
      { type: "button", "aria-label": `${name} ${noun}`, onclick: () => step(by) },
      mark,
    );
  const [back, next] = [arrow("←", "Previous", -size), arrow("→", "Next", size)];
  step(0);
  return total > size && html("div.pager", back, place, next);
}

function pagedTable(noun, columns, items, row, size = 8) {
  const body = html("div");
  const turn = (from, to) => fill(body, table(columns, items.slice(from, to).map(row)));
  return [body, pager(noun, items.length, size, turn)];
}

function bar(share, kind = "plain") {
  const filled = html(`span.${kind}`);
  filled.style.width = `${100 * (share || 0)}%`;
  return html("span.bar", filled);
}

/** One stop for Tab, within which the arrows move. `rows` is a list of lists of elements. */
function rove(container, rows, first = rows[0]?.[0]) {
  const all = rows.flat();
  const hold = (held) => all.forEach((it) => it.setAttribute("tabindex", it === held ? 0 : -1));
  const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  hold(first);
  container.addEventListener("focusin", ({ target }) => all.includes(target) && hold(target));
  container.addEventListener("keydown", (event) => {
    const at = rows.findIndex((row) => row.includes(event.target));
    if (at < 0 || !steps[event.key] || event.altKey || event.metaKey) return;
    const [down, across] = steps[event.key];
    const place = rows[at].indexOf(event.target);
    const next = rows.length === 1 ? all[place + down + across] : rows[at + down]?.[place + across];
    next?.focus();
    event.preventDefault();
  });
  return container;
}
