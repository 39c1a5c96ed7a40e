// The threshold explorer. `formulas` and `restate` are traced from the library and come before this file.

const grouped = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 0 });
const significant = (value, digits) => Number(value.toPrecision(digits));
const amount = (value) => (value >= 1000 && value < 1e15 ? grouped(value) : String(significant(value, 4)));
const people = (cases) => (cases >= 0.95 || cases === 0 ? grouped(cases) : String(significant(cases, 1)));
// Two counts rounded so that they add up to their rounded total. A part under one case stays as it is.
const wholeParts = (part, rest, total = part + rest) =>
  [part, rest].some((cases) => cases > 0 && cases < 1) ? [part, rest] : [Math.round(part), Math.max(Math.round(total) - Math.round(part), 0)];
const parsed = (text) => (text.trim() ? Number(text.replace("−", "-").replace(",", ".").replace(/inf$/, "Infinity")) : NaN);
// Costs that differ by rounding alone are a tie, as they are in the library.
const SLACK = 1e-12;
// How many pixels a finger must move sideways before it is dragging and not scrolling.
const SIDEWAYS = 10;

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
  let stop, threshold, price, prevalence; // a prevalence of null is that of the rows

  // In shares of all rows, so that products of huge or tiny weights stay in range.
  function sharesAt(stop) {
    const [tp, fp] = [data.tp[stop], data.fp[stop]];
    const own = { tp: tp / rows, fp: fp / rows, fn: (positives - tp) / rows, tn: (negatives - fp) / rows };
    return { ...(prevalence === null ? own : restate(own, prevalence)), ...data.prices, cost_fn: price };
  }
  const valueAt = (name, stop) => (name === "score" ? data.at[stop] / 1000 : formulas[name](sharesAt(stop)));
  const least = (of) => stops.map(of).reduce((best, value, stop, all) => (value < all[best] ? stop : best), 0);

  // Of equally cheap thresholds, that with the fewest false alarms, and then the most found.
  function cheapest() {
    const costs = stops.map((stop) => valueAt("cost", stop));
    const lowest = Math.min(...costs);
    const tied = stops.filter((stop) => costs[stop] <= lowest * (1 + SLACK));
    return tied.findLast((stop) => data.fp[stop] === data.fp[tied[0]]);
  }

  function showNumbers() {
    const shares = sharesAt(stop);
    const exact = { tp: data.tp[stop], fp: data.fp[stop], fn: positives - data.tp[stop] };
    const fill = (name, text) => each(`[data-${name}]`, (cell) => (cell.textContent = text(cell.dataset[name])));
    // Both classes are present, so zero over zero is the model's doing, and counts as 0.
    const metric = (name) => figure(formulas[name](shares) || 0);
    const [tp, fn] = wholeParts(shares.tp * data.cases, shares.fn * data.cases);
    const [fp, tn] = wholeParts(shares.fp * data.cases, shares.tn * data.cases, data.cases - tp - fn);
    fill("count", (cell) => people({ tp, fn, fp, tn }[cell]));
    fill("exact", (cell) => amount(exact[cell]));
    fill("metric", metric);
    fill("brief", metric);
    // The two costs stand in one sentence, so they show the digit that differs.
    const costs = ["cost", "baseline_cost"];
    if (metric(costs[0]) === metric(costs[1])) {
      const digits = [4, 5, 6, 7].find((each) => new Set(costs.map((name) => formulas[name](shares).toFixed(each))).size > 1);
      if (digits) costs.forEach((name) => (one(`[data-metric="${name}"]`).textContent = formulas[name](shares).toFixed(digits)));
    }
    fill("restated", () => (prevalence === null ? "" : `, at ${significant(100 * prevalence, 12)}% prevalence`));
    each("[data-untouched]", (remark) => (remark.hidden = stop !== data.used || prevalence !== data.prevalence));
    each("[data-flags]", (code) => code.replaceChildren(...settings().flatMap((word, at) => [at && !data.rerun.command ? ", " : " ", word])));
  }

  function settings() {
    const { spelling, infinity } = data.rerun;
    const prices = data.priced || price !== 1 ? { cost_fn: price, cost_fp: data.prices.cost_fp } : {};
    const given = Object.entries({ threshold: threshold.replace("inf", infinity), ...prices, prevalence });
    return given
      .filter(([name, value]) => value !== null && !(name === "cost_fp" && value === 1))
      .map(([name, value]) => Object.assign(document.createElement("bdi"), { textContent: spelling[name].join(value) }));
  }

  // The control that is in use is left as it is: rounding must not undo a key press.
  function showControls(inUse) {
    const share = prevalence ?? positives / rows;
    const percent = significant(100 * share, prevalence === null ? 3 : 12);
    const shown = {
      "typed-threshold": [threshold],
      threshold: [data.lower ? stop : last - stop, threshold],
      price: [price],
      "price-slider": [Math.log10(price / (data.prices.cost_fp || 1) || 1e-9), price],
      prevalence: [percent],
      "prevalence-slider": [Math.log(share / (1 - share)), `${percent}%`],
    };
    for (const [name, [value, spoken]] of Object.entries(shown)) {
      if (control(name) !== inUse) control(name).value = value;
      control(name).ariaValueText = spoken ?? null;
      control(name).ariaInvalid = null;
    }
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

  let drawnAt = data.prevalence;
  function show(inUse, remark = "") {
    showControls(inUse);
    showNumbers();
    showMarks();
    if (drawnAt !== prevalence) showCurves();
    drawnAt = prevalence;
    one(".remark").textContent = remark;
  }

  function setStop(next, text = data.thresholds[next]) {
    [stop, threshold] = [next, text];
  }

  function reset() {
    [price, prevalence] = [data.prices.cost_fn, data.prevalence];
    setStop(data.used ?? cheapest());
    show();
  }

  // Goes to a typed threshold, or to the nearest one whose counts the page holds, and then says so.
  function typeThreshold(text) {
    const value = parsed(text);
    if (data.thresholds.includes(text)) return setStop(data.thresholds.indexOf(text));
    const reached = data.scores?.findLastIndex((score) => (data.lower ? parsed(score) <= value : parsed(score) >= value)) ?? -1;
    if (reached >= 0 && Number.isFinite(value)) return setStop(reached, String(value));
    const finite = Math.min(Math.max(value, -Number.MAX_VALUE), Number.MAX_VALUE);
    setStop(least((stop) => Math.abs(parsed(data.thresholds[stop]) - finite)));
    return parsed(threshold) === value ? "" : `The figures are for ${threshold}, the nearest threshold on this page.`;
  }

  // What each box accepts, and what it says of anything else.
  const limits = {
    "typed-threshold": [(value) => !Number.isNaN(value), () => `Type a number. The figures are still for ${threshold}.`],
    price: [
      (value) => value >= 0 && value < Infinity && value + data.prices.cost_fp > 0,
      () => `Type a price ${data.prices.cost_fp ? "of 0 or more" : "above 0"}. The figures are still for ${price}.`,
    ],
    prevalence: [
      (value) => value > 0 && value < 100,
      () => `Type a prevalence above 0 and below 100. The figures are still for ${significant(100 * (prevalence ?? positives / rows), 3)}%.`,
    ],
  };
  const onInput = {
    "typed-threshold": (_, text) => typeThreshold(text.trim()),
    threshold: (value) => setStop(data.lower ? value : last - value),
    price: (value) => void (price = value),
    prevalence: (value) => void (prevalence = significant(value / 100, 12)),
    "price-slider": (value) => void (price = significant(10 ** value * (data.prices.cost_fp || 1), 2)),
    "prevalence-slider": (value) => void (prevalence = significant(1 / (1 + Math.exp(-value)), value > 0 ? 4 : 3)),
  };
  // On the way to 150 a box holds 15, so a refused value brings back the settings from before the typing.
  let before;
  const remember = () => (before = [stop, threshold, price, prevalence]);
  section.addEventListener("focusin", remember);
  section.addEventListener("input", ({ target }) => {
    const value = parsed(target.value);
    const [accepts, refusal] = limits[target.name] ?? [() => true];
    if (accepts(value)) return show(target, onInput[target.name](value, target.value));
    [stop, threshold, price, prevalence] = before ?? remember();
    show(target, refusal());
    target.ariaInvalid = "true";
  });
  control("cheapest").onclick = () => {
    setStop(cheapest());
    show();
  };
  control("reset").onclick = reset;

  const plot = one(".histograms .plot");
  let start, dragging;
  function drag(event) {
    const [across, down] = [Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY)];
    dragging ||= event.pointerType === "mouse" || (across > SIDEWAYS && across > 2 * down);
    if (!dragging) return;
    const box = plot.getBoundingClientRect();
    const at = (1000 * (event.clientX - box.left)) / box.width;
    setStop((data.lower ? at > 1000 : at < 0) ? last : least((stop) => Math.abs(data.at[stop] - at)));
    show();
  }
  plot.onpointerdown = (event) => {
    plot.setPointerCapture(event.pointerId);
    [start, dragging] = [event, false];
    drag(event);
  };
  plot.onpointermove = (event) => plot.hasPointerCapture(event.pointerId) && drag(event);
  reset();
}
