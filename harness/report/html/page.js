const OPENABLE = ".batch > *, .shared"; // a case or a shared cause
const filters = document.getElementById("filters");
const search = document.getElementById("search");
const order = document.getElementById("order");
const boxes = [...filters.querySelectorAll("[type=checkbox]")];
const batches = [...document.querySelectorAll(".batch")];
const cases = batches.flatMap((batch) => [...batch.children]);
const sharedCauses = [...document.querySelectorAll(".shared > summary strong")].map((one) => one.textContent);
const prepared = new WeakSet();
let shownQuery = "";
let shownOrder = "";

// The filters live in the address, so that Back, a reload and a copied link all show the same list.
function saveFilters() {
  const hide = boxes.filter((box) => !box.checked).map((box) => box.value);
  const fields = Object.entries({ search: search.value, hide: hide.join(","), order: order.value });
  const address = new URL(location);
  address.search = new URLSearchParams(fields.filter(([, value]) => value));
  address.hash = "";
  history.replaceState(history.state, "", address);
  showList();
}

function loadFilters() {
  const query = new URLSearchParams(location.search);
  search.value = query.get("search") ?? "";
  order.value = query.get("order") ?? "";
  for (const box of boxes) box.checked = !query.get("hide")?.split(",").includes(box.value);
  showList();
}

function showList() {
  if (location.search === shownQuery) return;
  shownQuery = location.search;
  if (order.value !== shownOrder) sort();
  const verdicts = new Set(boxes.filter((box) => box.checked).map((box) => box.value));
  const words = search.value.toLowerCase().split(/\s+/);
  for (const one of cases) {
    const row = one.firstElementChild;
    const text = `${row.textContent} ${sharedCauses[one.dataset.cause - 1] ?? ""}`.toLowerCase();
    one.hidden = !verdicts.has(row.firstElementChild.className) || !words.every((word) => text.includes(word));
  }
  for (const batch of batches) batch.hidden = !batch.querySelector(":scope > :not([hidden])");
  document.getElementById("shown").value = `${cases.filter((one) => !one.hidden).length} of ${cases.length} shown`;
}

function sort() {
  shownOrder = order.value;
  const rows = cases.map((one) => {
    const [number, unit] = (one.querySelector("i")?.textContent ?? "0 s").split(" ");
    return { one, name: one.querySelector("b + *").textContent, time: number * NANOSECONDS_IN[unit] };
  });
  const names = new Intl.Collator("en", { numeric: true });
  if (shownOrder === "time") rows.sort((a, b) => b.time - a.time);
  if (shownOrder === "name") rows.sort((a, b) => names.compare(a.name, b.name));
  const size = batches[0]?.childElementCount;
  rows.forEach(({ one }, index) => batches[Math.floor(index / size)].append(one));
}

// Shows the case or the cause that the address names. Filters that would hide it are cleared.
function reveal() {
  const hash = location.hash;
  const target = document.getElementById(hash.slice(1))?.closest(OPENABLE);
  if (!target) return;
  if (target.hidden) {
    history.replaceState(history.state, "", location.pathname + hash);
    loadFilters();
  }
  target.setAttribute("open", "");
  prepare(target);
  target.querySelector("summary, a").focus({ preventScroll: true });
  target.scrollIntoView();
}

// Buttons are added only when a case is opened, since ten thousand cases must load at once.
function prepare(opened) {
  if (!opened.hasAttribute("open") || prepared.has(opened)) return;
  prepared.add(opened);
  opened.querySelectorAll("kbd").forEach(addCopyButton);
  opened.querySelectorAll(".timeline").forEach(makeZoomable);
  for (const lanes of opened.querySelectorAll(".scrolls:has(mark)")) {
    lanes.scrollLeft = lanes.querySelector("mark").getBoundingClientRect().right - lanes.getBoundingClientRect().right + 16;
  }
}

function addCopyButton(command) {
  const button = document.createElement("button");
  button.textContent = "Copy";
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(command);
    // navigator.clipboard does not exist on a plain HTTP server, as many CI servers are.
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  command.after(button);
}

// Back from a log returns to the cases that were open.
function saveOpenCases() {
  const open = [...document.querySelectorAll("details[open] > p[id], div[open]")].map((one) => one.id);
  history.replaceState({ open }, "");
}

filters.hidden = false;
filters.addEventListener("input", saveFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("toggle", (event) => prepare(event.target), true);
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link) return;
  saveOpenCases();
  if (link.getAttribute("href") === location.hash) setTimeout(reveal); // the address stays, so no event comes
});
addEventListener("popstate", loadFilters);
addEventListener("hashchange", reveal);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
loadFilters();
for (const id of history.state?.open ?? []) document.getElementById(id)?.closest(OPENABLE).setAttribute("open", "");
addEventListener("load", () => history.state?.open || reveal());
document.querySelectorAll("[open]").forEach(prepare);
