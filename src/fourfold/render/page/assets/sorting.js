// Turns a table's headings into buttons that sort it. Rows without a number go last either way.
function makeSortable(table) {
  const words = new Intl.Collator(undefined, { numeric: true });
  table.querySelectorAll("thead th").forEach((heading) => {
    const button = document.createElement("button");
    // Browsers leave buttons out of the headings that they repeat on each printed page.
    const printed = Object.assign(document.createElement("span"), { className: "printed" });
    printed.textContent = button.textContent = heading.textContent;
    heading.replaceChildren(button, printed);
    button.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      table.querySelectorAll("[aria-sort]").forEach((other) => other.removeAttribute("aria-sort"));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const text = (row) => row.cells[heading.cellIndex].textContent;
      const number = (row) => (heading.cellIndex ? parseFloat(text(row).replace(/[,<]/g, "")) : NaN);
      const order = (a, b) =>
        Number.isNaN(number(a)) - Number.isNaN(number(b)) ||
        sign * (number(a) - number(b) || words.compare(text(a), text(b)));
      table.tBodies[0].append(...[...table.tBodies[0].rows].sort(order));
    };
  });
}
