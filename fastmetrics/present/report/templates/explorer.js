// Trying other cut-offs. The counts are the engine's; only their ratios and Wilson's intervals are worked out here.
const Z = 1.959963984540054;

function figure(value) {
  if (Number.isNaN(value)) return "–";
  for (let decimals = 3; decimals <= 12; decimals++) {
    const text = value.toFixed(decimals);
    if (Number(text) !== 0 && Number(text) !== 1) return text;
  }
  return value.toFixed(3);
}

function count(value) {
  return value.toLocaleString("en", value < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 });
}

function wilson(hits, misses) {
  const people = hits + misses;
  const centre = (hits + Z * Z / 2) / (people + Z * Z);
  const reach = Z * Math.sqrt(hits * misses / people + Z * Z / 4) / (people + Z * Z);
  const ends = document.body.dataset.span.replace("LOW", figure(Math.abs(centre - reach)));
  return `(${ends.replace("HIGH", figure(centre + reach))})`;
}

function placesOfDot([tp, fp, tn, fn]) {
  return { roc: [fp / (fp + tn), tp / (tp + fn)], pr: [tp / (tp + fn), tp / (tp + fp)] };
}

function explore(slider) {
  const { stops, start, reported, higher, graded, allowed, complete, counted, prevalence, chosen } = JSON.parse(slider.dataset.explorer);
  const typed = slider.querySelector("[type=text]");
  const range = slider.querySelector("[type=range]");
  const write = (name, text) => { slider.querySelector(`[data-cell="${name}"]`).textContent = text; };
  const cellsAt = at => stops[at].slice(2);
  const nobodyPositive = [0, 0, reported[1] + reported[2], reported[0] + reported[3]];

  function moveDots(cells) {
    const strictest = cellsAt(higher ? stops.length - 1 : 0);
    const drawn = placesOfDot(reported);
    if (Number.isNaN(drawn.pr[1])) drawn.pr[1] = placesOfDot(strictest).pr[1];
    for (const [name, place] of Object.entries(placesOfDot(cells))) {
      const dot = document.getElementById(`${name}-dot-${slider.dataset.index}`);
      const units = JSON.parse(dot.closest("figure").dataset.units);
      const shift = units.map((unit, axis) => unit * (place[axis] - drawn[name][axis]) || 0);
      dot.setAttribute("transform", `translate(${shift})`);
      dot.setAttribute("visibility", place.some(Number.isNaN) ? "hidden" : "visible");
    }
  }

  function show(text, cells) {
    const [tp, fp, tn, fn] = cells;
    write("threshold", text);
    range.setAttribute("aria-valuetext", text);
    for (const [name, value] of Object.entries({ tp, fp, tn, fn })) write(name, count(value));
    const ill = prevalence ? prevalence / (tp + fn) : 1;
    const well = prevalence ? (1 - prevalence) / (fp + tn) : 1;
    const rates = { sensitivity: [tp, fn], specificity: [tn, fp], ppv: [ill * tp, well * fp], npv: [well * tn, ill * fn] };
    const isChosen = chosen && cells.every((cell, at) => cell === reported[at]);
    for (const [name, [hits, misses]] of Object.entries(rates)) {
      const isShareOfPeople = counted && hits + misses > 0 && !(prevalence && ["ppv", "npv"].includes(name));
      write(name, figure(hits / (hits + misses)));
      write(`${name}-interval`, isChosen ? chosen[name] : isShareOfPeople ? wilson(hits, misses) : "");
    }
    moveDots(cells);
  }

  function caution(shown) {
    for (const name of ["problem", "beyond", "nearest"]) slider.querySelector(`[data-${name}]`).hidden = name !== shown;
  }

  function follow() {
    const text = typed.value.trim();
    let at = stops.findIndex(stop => stop[1] === text);
    const isHeld = at >= 0;
    if (!isHeld) {
      const value = graded || !text ? NaN : Number(text.normalize("NFKC").replace("−", "-").replace("。", "."));
      if (Number.isNaN(value) && text !== start) return caution("problem");
      const [least, greatest] = allowed.map(Number);
      if ((value < least || value > greatest) && text !== start) return caution("beyond");
      at = higher ? stops.findIndex(stop => +stop[0] >= value) : stops.findLastIndex(stop => +stop[0] <= value);
    }
    const callsNobody = at < 0;
    const strictest = higher ? stops.length - 1 : 0;
    range.value = callsNobody ? strictest : at;
    const isExact = isHeld || complete || callsNobody || text === start;
    caution(isExact ? null : "nearest");
    if (text === start) return show(text, reported);
    show(isExact ? text : stops[at][1], callsNobody ? nobodyPositive : cellsAt(at));
  }

  function reset() {
    typed.value = start;
    follow();
  }

  typed.addEventListener("input", follow);
  range.addEventListener("input", () => {
    typed.value = stops[range.value][1];
    caution(null);
    show(typed.value, cellsAt(range.value));
  });
  addEventListener("beforeprint", reset); // on paper, the dots must be those of the tables
  reset();
}

document.querySelectorAll(".slider").forEach(explore);
document.querySelector(".explorers")?.removeAttribute("hidden");
