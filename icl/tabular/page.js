"use strict";
// The user's text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const MAX_LEVELS = 7;
const MARGIN = { left: 58, right: 16, top: 14, bottom: 36 };

function add(parent, tag, attributes = {}, text = "") {
  const namespace = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const element = parent.appendChild(document.createElementNS(namespace, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function formatNumber(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(1);
  return value.toLocaleString("en", { maximumSignificantDigits: 6, notation: size >= 1e6 ? "compact" : "standard" });
}

function formatDate(seconds, span) {
  const moment = new Date(seconds * 1000);
  if (Number.isNaN(moment.getTime())) return "";
  return span < 2 * 86400 ? moment.toISOString().slice(11, 16) : moment.toISOString().slice(0, 10);
}

function roundTicks(low, high) {
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  return [0, 1, 2, 3, 4].map((i) => (Math.ceil(low / step) + i) * step).filter((tick) => tick <= high);
}

function powerTicks(low, high) {
  const first = Math.ceil(Math.log10(low));
  const last = Math.floor(Math.log10(high));
  const step = Math.max(1, Math.ceil((last - first + 1) / 5));
  const ticks = [];
  for (let power = first; power <= last; power += step) ticks.push(10 ** power);
  return ticks.length > 1 ? ticks : roundTicks(low, high);
}

// An axis places values between 0 and 1, and lists its ticks as [place, label].
function numberAxis(values, { knee = 0, date = false, name = "" }) {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  if (low === high) [low, high] = [low - (Math.abs(low) || 1), high + (Math.abs(high) || 1)];
  const bend = knee ? (value) => Math.asinh(value / knee) : (value) => value;
  const place = (value) => 0.04 + (0.92 * (bend(value) - bend(low))) / (bend(high) - bend(low));
  let ticks = knee ? powerTicks(Math.max(low, knee / 2), high) : roundTicks(low, high);
  if (knee && low < 0) ticks = [0, ...ticks];
  if (date) ticks = [low + 0.1 * (high - low), high - 0.1 * (high - low)];
  const label = (tick) => (date ? formatDate(tick, high - low) : formatNumber(tick));
  const title = knee ? `${name} (log scale)` : name;
  return { name: title, place, bins: 28, jitter: 0, ticks: ticks.map((tick) => [place(tick), label(tick)]) };
}

function levelAxis(column, marked) {
  const common = column.levels.map((_, code) => code);
  const codes = [...new Set([...marked, ...common])].slice(0, MAX_LEVELS).sort((a, b) => a - b);
  const labels = codes.map((code) => column.levels[code] ?? "(unseen)");
  if (common.some((code) => !codes.includes(code))) labels.push("(other)");
  const slot = (i) => (i + 0.5) / labels.length;
  const place = (code) => slot(codes.includes(code) ? codes.indexOf(code) : codes.length);
  const letters = Math.max(5, Math.floor(40 / labels.length));
  const ticks = labels.map((label, i) => [slot(i), label.length > letters ? `${label.slice(0, letters - 1)}…` : label]);
  return { name: column.name, place, bins: labels.length, jitter: 0.5 / labels.length, ticks };
}

function axisFor(column, marked) {
  const known = (values) => values.filter((value) => value !== null);
  return column.levels ? levelAxis(column, known(marked)) : numberAxis(known([...column.normal, ...marked]), column);
}

function chart(parent, width, height, xAxis, yAxis) {
  const label = `${yAxis.name} by ${xAxis.name}`;
  const svg = add(parent, "svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label });
  const x = (place) => MARGIN.left + place * (width - MARGIN.left - MARGIN.right);
  const y = (place) => height - MARGIN.bottom - place * (height - MARGIN.top - MARGIN.bottom);
  add(svg, "line", { class: "axis", x1: x(0), x2: x(1), y1: y(0), y2: y(0) });
  add(svg, "line", { class: "axis", x1: x(0), x2: x(0), y1: y(0), y2: y(1) });
  for (const [place, text] of xAxis.ticks) add(svg, "text", { x: x(place), y: y(0) + 15, "text-anchor": "middle" }, text);
  for (const [place, text] of yAxis.ticks) add(svg, "text", { x: x(0) - 5, y: y(place) + 4, "text-anchor": "end" }, text);
  add(svg, "text", { x: x(0.5), y: height - 4, "text-anchor": "middle" }, xAxis.name);
  add(svg, "text", { x: x(0), y: 10 }, yAxis.name);
  const bar = (kind, from, to, top) =>
    add(svg, "rect", { class: kind, x: x(from), width: Math.max(1, x(to) - x(from) - 1), y: y(top), height: y(0) - y(top) });
  const dot = (kind, across, up, r) => add(svg, "circle", { class: kind, cx: x(across), cy: y(up), r });
  const rule = (kind, across, top) => add(svg, "line", { class: kind, x1: x(across), x2: x(across), y1: y(0), y2: y(top) });
  return { svg, x, y, bar, dot, rule };
}

function drawScores() {
  const { edges, normal, flagged, threshold, knee } = data.histogram;
  const xAxis = numberAxis([...edges, threshold], { name: "anomaly score", knee });
  const tallest = Math.max(...normal.map((count, i) => count + flagged[i]));
  const height = (count) => (0.92 * Math.log1p(count)) / Math.log1p(tallest);
  const ticks = powerTicks(1, tallest + 1).filter(Number.isInteger).map((count) => [height(count), formatNumber(count)]);
  const plot = chart(document.getElementById("distribution"), 620, 150, xAxis, { name: "rows (log scale)", ticks });
  normal.forEach((count, i) => {
    const [from, to] = [xAxis.place(edges[i]), xAxis.place(edges[i + 1])];
    if (flagged[i]) plot.bar("odd", from, to, height(count + flagged[i]));
    if (count) plot.bar("normal", from, to, height(count));
  });
  const at = xAxis.place(threshold);
  plot.rule("threshold", at, 0.95);
  const side = at > 0.8 ? { x: plot.x(at) - 5, "text-anchor": "end" } : { x: plot.x(at) + 5 };
  add(plot.svg, "text", { y: plot.y(0.85), ...side }, "threshold");
}

function drawAlone(parent, reason, column, axis) {
  const counts = new Array(axis.bins).fill(0);
  for (const value of column.normal) if (value !== null) counts[Math.floor(axis.place(value) * axis.bins)] += 1;
  const plot = chart(parent, 320, 160, axis, { name: "normal rows", ticks: [] });
  counts.forEach((count, i) => count && plot.bar("normal", i / axis.bins, (i + 1) / axis.bins, (0.8 * count) / Math.max(...counts)));
  for (const [kind, value] of [["expected", reason.expected], ["odd", reason.value]]) {
    if (value === null) continue;
    plot.rule(kind, axis.place(value), 0.86);
    plot.dot(kind, axis.place(value), 0.9, 4.5);
  }
}

function showRow(line) {
  document.querySelector("tr.chosen")?.classList.remove("chosen");
  line.classList.add("chosen");
  const row = data.rows[line.dataset.index];
  const detail = document.getElementById("detail");
  detail.replaceChildren();
  add(detail, "h2", {}, `Rank ${row.rank}: ${row.name ? `${row.name}, ` : ""}${row.place}`);
  const cells = add(detail, "dl");
  data.names.forEach((name, j) => {
    const pair = add(cells, "div");
    add(pair, "dt", {}, name);
    add(pair, "dd", {}, row.cells[j]);
  });
  const key = add(detail, "p", { class: "hint key" });
  for (const [kind, text] of [["normal", "normal rows"], ["odd", "this row"], ["expected", "expected"]]) {
    add(key, "span", { class: kind }, text);
  }
  if (!row.reasons.length) add(detail, "p", {}, row.text);
  for (const reason of row.reasons) {
    add(detail, "h3", {}, reason.text);
    const charts = add(detail, "div", { class: "charts" });
    const column = data.columns[reason.column];
    const axis = axisFor(column, [reason.value, reason.expected]);
    drawAlone(charts, reason, column, axis);
  }
}

function sortBy(button) {
  const heading = button.parentElement;
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  document.querySelector("[aria-sort]").removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const value = (line) => data.rows[line.dataset.index][button.dataset.key];
  const compare = (a, b) => (typeof a === "number" ? a - b : a.localeCompare(b, undefined, { numeric: true }));
  body.append(...[...body.rows].sort((a, b) => direction * compare(value(a), value(b))));
}

const body = document.querySelector("#rows tbody");
for (const button of document.querySelectorAll("#rows th button")) button.addEventListener("click", () => sortBy(button));
for (const line of body.rows) {
  line.addEventListener("click", () => showRow(line));
  line.addEventListener("keydown", (event) => event.key === "Enter" && showRow(line));
}
drawScores();
// report.html#3 opens at rank 3.
showRow(body.rows[Number(location.hash.slice(1)) - 1] ?? body.rows[0]);
