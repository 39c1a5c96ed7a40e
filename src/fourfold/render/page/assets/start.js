// Each report in a notebook brings this script, and wakes whichever reports are still asleep.
for (const root of document.querySelectorAll(".fourfold:not(.live)")) {
  root.classList.add("live");
  root.querySelectorAll(".explorer").forEach(explore);
  root.querySelectorAll(".sortable").forEach(makeSortable);
  root.querySelectorAll(".scrolls").forEach((box) => {
    new ResizeObserver(() => box.classList.toggle("cut-off", box.scrollWidth > box.clientWidth + 1)).observe(box);
  });
  if (root.classList.contains("notebook")) {
    // A shadow root keeps the notebook's own styles out.
    const host = document.createElement("div");
    root.replaceWith(host);
    host.attachShadow({ mode: "open" }).append(root);
    const { jpThemeLight, vscodeThemeKind } = document.body.dataset;
    const theme = vscodeThemeKind ?? { true: "light", false: "dark" }[jpThemeLight];
    if (theme) root.style.colorScheme = theme.includes("light") ? "light" : "dark";
  }
}
