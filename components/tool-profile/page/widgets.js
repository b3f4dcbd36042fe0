// What the page is made of: figures in words, bars, tables and charts. element() takes only text
// and other elements, and never markup.
"use strict";

// ---- Numbers in words ----

const count = value => Math.round(value).toLocaleString("en-US");
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const digits = value => value >= 99.95 ? count(value) : String(Number(value.toPrecision(3)));
const percent = share => share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
const rankName = number => number === null ? "any rank" : `rank ${number}`;

function duration(seconds) {
  if (seconds === 0 || seconds >= 0.9995) return `${digits(seconds)} s`;
  return seconds >= 0.9995e-3 ? `${digits(seconds * 1e3)} ms` : `${digits(seconds * 1e6)} µs`;
}

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
  return `${digits(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const most = (items, measure) => items.reduce((top, item) => Math.max(top, measure(item)), 0);
const byLargest = measure => (one, other) => measure(other) - measure(one);

// ---- Elements ----

const part = id => document.getElementById(id);

// element("p.note", {title: "..."}, child, "text"). The attributes may be left out.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  if (children[0]?.constructor === Object)
    for (const [name, value] of Object.entries(children.shift())) made.setAttribute(name, value);
  made.append(...children.flat().filter(child => child !== null));
  return made;
}

function button(selector, attributes, label, onClick) {
  const made = element(`button${selector}`, {type: "button", ...attributes}, label);
  made.addEventListener("click", () => onClick(made));
  return made;
}

// `parts` maps a kind of time to its length. The bar is as wide as its share of `longest`.
function bar(parts, longest) {
  const total = sum(Object.values(parts), length => length);
  const made = element("div.bar", {"aria-hidden": true}, Object.entries(parts).map(
      ([kind, length]) => element(`div.${kind}`, {style: `width: ${100 * length / total || 0}%`})));
  made.style.width = `${100 * total / longest || 0}%`;
  return made;
}

// A column has a `title`, a `cell(item)` and perhaps a `style`, which is a class.
const rowOf = (columns, item) =>
    element("tr", columns.map(({style = "", cell}) => element(`td${style}`, cell(item))));

function table(columns, items, style = "") {
  const titles = columns.map(({title, style = ""}) => element(`th${style}`, {scope: "col"}, title));
  return element("div.scrolls", element(
      `table${style}`, element("thead", element("tr", titles)),
      element("tbody", items.map(item => rowOf(columns, item)))));
}

// ---- Charts ----

const charts = [];
const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// A canvas whose plot is a grid of cells, which the pointer and the arrow keys explore.
// `draw(pen, width, height)` draws the plot, and `describe(column, row)` puts a cell in words.
// A tick is a label and its place along the axis, from 0 at the top or the left to 1.
function chart({label, columns, rows = 1, heightFor, draw, describe, xTicks, yTicks, titles}) {
  const margin = {left: 56, right: 14, top: 8, bottom: titles ? 42 : 24};
  const hint = "Point at the chart, or select it and use the arrow keys.";
  const canvas = element("canvas", {tabindex: 0, role: "application", "aria-label": label});
  const readout = element("p.note.readout", {"aria-live": "polite"}, hint);
  const plot = document.createElement("canvas"); // Kept, so that moving the cursor is quick.
  let width = 0, height = 0, cursor = null;

  function show() {
    const pen = canvas.getContext("2d");
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, margin.left * devicePixelRatio,
                     margin.top * devicePixelRatio);
    pen.clearRect(-margin.left, -margin.top, canvas.width, canvas.height);
    pen.drawImage(plot, 0, 0, width, height);
    Object.assign(pen, {font: "12px system-ui, sans-serif", fillStyle: colour("faint"),
                        strokeStyle: colour("text"), textBaseline: "middle", textAlign: "center"});
    for (const [text, place] of xTicks) pen.fillText(text, place * width, height + 14);
    if (titles) {
      pen.fillText(titles[0], width / 2, height + 32);
      pen.rotate(-Math.PI / 2);
      pen.fillText(titles[1], -height / 2, 7 - margin.left);
      pen.rotate(Math.PI / 2);
    }
    pen.textAlign = "right";
    for (const [text, place] of yTicks) pen.fillText(text, -8, place * height);
    if (cursor)
      pen.strokeRect(cursor[0] * width / columns, cursor[1] * height / rows,
                     Math.max(width / columns, 1), Math.max(height / rows, 1));
    readout.textContent = cursor ? describe(...cursor) : hint;
  }

  function redraw() {
    width = Math.max(canvas.clientWidth - margin.left - margin.right, 1);
    height = heightFor(width);
    canvas.style.height = `${height + margin.top + margin.bottom}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    plot.width = width * devicePixelRatio;
    plot.height = height * devicePixelRatio;
    draw(plot.getContext("2d"), plot.width, plot.height);
    show();
  }

  function moveTo(column, row) {
    const within = (value, limit) => Math.max(0, Math.min(Math.floor(value), limit - 1));
    cursor = [within(column, columns), within(row, rows)];
    show();
  }

  canvas.addEventListener("pointermove", event => moveTo(
      (event.offsetX - margin.left) / width * columns, (event.offsetY - margin.top) / height * rows));
  canvas.addEventListener("focus", () => cursor ?? moveTo(0, 0));
  for (const type of ["pointerleave", "blur"])
    canvas.addEventListener(type, () => { cursor = null; show(); });
  canvas.addEventListener("keydown", event => {
    const leap = Math.ceil(columns / 16);
    const step = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1],
                  PageUp: [-leap, -leap], PageDown: [leap, leap],
                  Home: [-columns, -rows], End: [columns, rows]}[event.key];
    if (!step) return;
    event.preventDefault();
    const [column, row] = cursor ?? [0, 0];
    moveTo(column + step[0], row + step[1]);
  });
  charts.push(redraw);
  return Object.assign(element("div", canvas, readout), {redraw});
}
