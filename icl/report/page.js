// Sorts tables, switches leaderboards and opens folded details. The page can be read without it.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isText = heading.classList.contains("words");
  // The first click puts the best first: that is the lowest rank, p or time, and else the highest number.
  const lowFirst = isText || /rank|^p$|time|seconds/i.test(heading.textContent);
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : lowFirst;
  const text = row => row.cells[heading.cellIndex].textContent.trim();
  const number = row => parseFloat(text(row).replaceAll(",", ""));
  const sign = ascending ? 1 : -1;
  const order = isText
    ? (a, b) => sign * text(a).localeCompare(text(b), "en", { numeric: true })
    : (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
  body.append(...[...body.rows].sort(order));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
}

for (const heading of all("table:not(.claims) thead th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}

function showBoard() {
  const [protocol, metric] = all("#leaderboard select").map(select => select.value);
  for (const board of all(".board")) board.hidden = board.dataset.protocol !== protocol || board.dataset.metric !== metric;
}

for (const select of all("#leaderboard select")) select.addEventListener("change", showBoard);
addEventListener("pageshow", showBoard);

function unfoldTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  target?.closest("details")?.setAttribute("open", "");
  target?.scrollIntoView();
}

addEventListener("hashchange", unfoldTarget);
unfoldTarget();
