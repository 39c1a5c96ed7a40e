// The threshold explorer. `formulas` and `restate` are traced from the library and come before this file.

const grouped = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 0 });
const significant = (value, digits) => Number(value.toPrecision(digits));
const amount = (value) => (value >= 1000 && value < 1e15 ? grouped(value) : String(significant(value, 4)));

// Three decimals, or more where three would pass a value off as exactly 0 or 1.
function figure(value) {
  if (Math.abs(value) >= 1000) return amount(value);
  const gap = Math.min(Math.abs(value), Math.abs(1 - value));
  return value.toFixed(gap > 1e-12 && gap < 5e-4 ? -Math.floor(Math.log10(gap)) : 3);
}

function explore(section) {
  const data = JSON.parse(section.dataset.explorer);
  const one = (selector) => section.querySelector(selector);
  const each = (selector, action) => section.querySelectorAll(selector).forEach(action);
  const control = (name) => one(`[name="${name}"]`);
  const last = data.tp.length - 1;
  const [positives, negatives] = [data.tp[last], data.fp[last]];
  const rows = positives + negatives;
  const stops = data.tp.map((_, stop) => stop);
  const drawn = new Map([...section.querySelectorAll("[data-live]")].map((path) => [path, path.getAttribute("d")]));
  let stop, price, prevalence; // a prevalence of null is that of the rows

  // In shares of all rows, so that products of huge or tiny weights stay in range.
  function sharesAt(stop) {
    const [tp, fp] = [data.tp[stop], data.fp[stop]];
    const own = { tp: tp / rows, fp: fp / rows, fn: (positives - tp) / rows, tn: (negatives - fp) / rows };
    return { ...(prevalence === null ? own : restate(own, prevalence)), ...data.prices, cost_fn: price };
  }
  const valueAt = (name, stop) => (name === "score" ? data.at[stop] / 1000 : formulas[name](sharesAt(stop)));
  const least = (of) => stops.map(of).reduce((best, value, stop, all) => (value < all[best] ? stop : best), 0);
  const cheapest = () => least((stop) => valueAt("cost", stop));

  function showNumbers() {
    const shares = sharesAt(stop);
    const threshold = data.thresholds[stop];
    const exact = { tp: data.tp[stop], fp: data.fp[stop], fn: positives - data.tp[stop], tn: negatives - data.fp[stop] };
    each("[data-count]", (cell) => {
      cell.textContent = amount(prevalence === null ? exact[cell.dataset.count] : shares[cell.dataset.count] * rows);
    });
    each("[data-exact]", (cell) => (cell.textContent = amount(exact[cell.dataset.exact])));
    // Both classes are present, so zero over zero is the model's doing, and counts as 0.
    each("[data-metric]", (cell) => (cell.textContent = figure(formulas[cell.dataset.metric](shares) || 0)));
    one("[data-threshold]").textContent = threshold;
    one("[data-restated]").hidden = prevalence === null;
    const flags = { threshold, "cost-fn": price, "cost-fp": data.prices.cost_fp, prevalence };
    const words = Object.entries(flags)
      .filter(([name, value]) => value !== null && !(name.startsWith("cost") && value === 1))
      .map(([name, value]) => Object.assign(document.createElement("bdi"), { textContent: `--${name}=${value}` }));
    one("[data-flags]").replaceChildren(...words.flatMap((word) => [" ", word]));
    control("threshold").value = last - stop;
    control("threshold").ariaValueText = threshold;
  }

  function showMarks() {
    one(".cut").setAttribute("x", `${data.at[stop] / 10}%`);
    each("[data-bar]", (bar) => {
      const [rate, above, size] = bar.dataset.bar.split(" ");
      bar.setAttribute("height", Math.min(Math.max((valueAt(rate, stop) - above) / size, 0), 1).toFixed(3));
    });
    each("[data-cursor]", (ring) => {
      const [x, y] = ring.dataset.cursor.split(" ").map((name) => valueAt(name, stop) || 0);
      ring.setAttribute("cx", `${100 * x}%`);
      ring.setAttribute("cy", `${100 - 100 * Math.min(y / ring.parentNode.dataset.top, 1)}%`);
    });
  }

  function showCurves() {
    const moved = prevalence !== data.prevalence;
    section.classList.toggle("moved", moved);
    drawn.forEach((original, path) => {
      if (!moved) return path.setAttribute("d", original);
      const [across, up, steps] = path.dataset.live.split(" ");
      const size = path.parentNode.viewBox.baseVal.width;
      const points = stops
        .map((stop) => [size * valueAt(across, stop), size * (1 - valueAt(up, stop))])
        .filter(([, y]) => !Number.isNaN(y));
      const join = { before: ([x, y]) => `V${y}H${x}`, after: ([x, y]) => `H${x}V${y}`, straight: (to) => `L${to}` };
      path.setAttribute("d", `M${steps === "before" ? 0 : points[0][0]} ${points[0][1]}${points.map(join[steps]).join("")}`);
    });
  }

  function moveTo(next) {
    stop = next;
    showNumbers();
    showMarks();
  }

  // The box that is being typed in is left as it is.
  function setPrice(next, typed) {
    price = next;
    if (!typed) control("price").value = price;
    control("price-slider").value = Math.log10(price / (data.prices.cost_fp || 1) || 1e-9);
    control("price-slider").ariaValueText = price;
  }

  function setPrevalence(next, typed) {
    prevalence = next;
    const share = prevalence ?? positives / rows;
    if (!typed) control("prevalence").value = significant(100 * share, prevalence === null ? 3 : 12);
    control("prevalence-slider").value = Math.log(share / (1 - share));
    control("prevalence-slider").ariaValueText = `${significant(100 * share, 3)}%`;
    showCurves();
  }

  function reset() {
    setPrice(data.prices.cost_fn);
    setPrevalence(data.prevalence);
    moveTo(data.used ?? cheapest());
  }

  // Rounding must not undo a key press, so a slider keeps the place that it was moved to.
  const onInput = {
    threshold: (value) => (stop = last - value),
    price: (value) => value >= 0 && value + data.prices.cost_fp > 0 && setPrice(value, true),
    prevalence: (value) => value > 0 && value < 100 && setPrevalence(significant(value / 100, 12), true),
    "price-slider": (value) => setPrice(significant(10 ** value * (data.prices.cost_fp || 1), 2)),
    "prevalence-slider": (value) => setPrevalence(significant(1 / (1 + Math.exp(-value)), value > 0 ? 4 : 3)),
  };
  section.addEventListener("input", ({ target }) => {
    const place = target.value;
    onInput[target.name](target.valueAsNumber);
    if (target.type === "range") target.value = place;
    moveTo(stop);
  });
  control("cheapest").onclick = () => moveTo(cheapest());
  control("reset").onclick = reset;

  const plot = one(".histograms .plot");
  function drag(event) {
    const box = plot.getBoundingClientRect();
    const at = (1000 * (event.clientX - box.left)) / box.width;
    moveTo(at < 0 ? last : least((stop) => Math.abs(data.at[stop] - at)));
  }
  plot.onpointerdown = (event) => {
    plot.setPointerCapture(event.pointerId);
    if (event.pointerType === "mouse") drag(event); // a finger may only be scrolling past
  };
  plot.onpointermove = (event) => plot.hasPointerCapture(event.pointerId) && drag(event);
  reset();
}
