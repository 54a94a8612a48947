const filters = document.getElementById("filters");
const search = document.getElementById("search");
const cases = [...document.querySelectorAll("details[data-verdict]")];

function filter() {
  const verdicts = new Set([...filters.querySelectorAll(":checked")].map((box) => box.value));
  const words = search.value.toLowerCase().split(/\s+/);
  for (const one of cases) {
    const text = one.firstElementChild.textContent.toLowerCase();
    one.hidden = !verdicts.has(one.dataset.verdict) || !words.every((word) => text.includes(word));
  }
  for (const batch of document.querySelectorAll(".batch")) batch.hidden = !batch.querySelector("details:not([hidden])");
  document.getElementById("shown").value = `${cases.filter((one) => !one.hidden).length} of ${cases.length} shown`;
}

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!cases.includes(target)) return;
  target.hidden = target.parentElement.hidden = false;
  target.open = true;
  target.scrollIntoView();
  target.firstElementChild.focus();
}

filters.hidden = false;
filters.addEventListener("input", filter);
addEventListener("hashchange", reveal);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
reveal();
