// A click on a heading sorts by its column, and another reverses. Cells with no number go last.
for (const heading of document.querySelectorAll("th[scope=col]")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const order = (a, b) => {
      if (!heading.classList.contains("number")) {
        return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      }
      const [x, y] = [a, b].map((cell) => parseFloat(cell.dataset.value));
      return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
    };
    const column = heading.cellIndex;
    body.append(...[...body.rows].sort((a, b) => order(a.cells[column], b.cells[column])));
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  });
}
