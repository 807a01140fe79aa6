"use strict";

// Sorts the table by the heading that is clicked, and hides the rows that the form leaves out.
function setUpTable(table, form) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headings = [...table.tHead.rows[0].cells];
  const number = (row, column) => Number(row.cells[column].textContent || -1);
  const collator = new Intl.Collator("en", { numeric: true });

  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const isNumber = heading.classList.contains("number");
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.ariaSort = descending ? "descending" : "ascending";
    const keyed = rows.map((row) => [isNumber ? number(row, column) : row.cells[column].textContent, row]);
    keyed.sort(([a], [b]) => (descending ? -1 : 1) * (isNumber ? a - b : collator.compare(a, b)));
    body.replaceChildren();
    keyed.forEach(([, row]) => body.append(row));
  }));

  function filter() {
    const words = form.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
    const marks = [...form.querySelectorAll(":checked")].map((box) => box.value);
    const bounds = [...form.querySelectorAll("[type=number]")].filter((input) => input.value !== "");
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word))
        || (marks.length > 0 && !marks.some((mark) => row.classList.contains(mark)))
        || bounds.some((input) => number(row, input.dataset.column) < input.valueAsNumber);
    }
    form.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} shown`;
  }
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  filter();
}

// Lights up all that comes from the guest addresses under the pointer, and scrolls the other panes to it.
function setUpPanes(panes) {
  const span = ({ dataset }) => [Number(dataset.at), Number(dataset.end ?? Number(dataset.at) + 1)];
  const marked = [...document.querySelectorAll("[data-at]")].map((element) => [element, ...span(element)]);
  let lit = [];

  document.addEventListener("mouseover", ({ target }) => {
    const source = target.closest("[data-at]");
    const [start, end] = source ? span(source) : [0, 0];
    lit.forEach((element) => element.classList.remove("lit"));
    lit = marked.filter(([, from, to]) => from < end && start < to).map(([element]) => element);
    lit.forEach((element) => element.classList.add("lit"));
    for (const pane of panes.filter((other) => !other.contains(target))) {
      const top = lit.find((element) => pane.contains(element))?.offsetTop;
      if (top < pane.scrollTop || top > pane.scrollTop + pane.clientHeight - 40) {
        pane.scrollTop = top - pane.clientHeight / 3;
      }
    }
  });
  panes.forEach((pane) => {
    pane.scrollTop = (pane.querySelector(".failed")?.offsetTop ?? 0) - pane.clientHeight / 3;
  });
}

if (document.getElementById("index")) {
  setUpTable(document.getElementById("index"), document.getElementById("filters"));
} else {
  setUpPanes([...document.querySelectorAll(".pane")]);
}
