// Trying other cut-offs. The counts are the engine's; only their ratios and Wilson's intervals are worked out here.
function placesOfDot([tp, fp, tn, fn]) {
  return { roc: [fp / (fp + tn), tp / (tp + fn)], pr: [tp / (tp + fn), tp / (tp + fp)] };
}

function explore(slider) {
  const { stops, start, rule, reported, higher, graded, words, decimalMark, allowed, complete, counted, prevalence, intervals } =
    JSON.parse(slider.dataset.explorer);
  const { index, suffix, whose } = slider.dataset;
  const typed = slider.querySelector("[type=text]");
  const range = slider.querySelector("[type=range]");
  const write = (name, text) => { slider.querySelector(`[data-cell="${name}"]`).textContent = text; };
  const cellsAt = at => stops[at].slice(2);
  const strictest = higher ? stops.length - 1 : 0;
  const nobodyPositive = [0, 0, reported[1] + reported[2], reported[0] + reported[3]];
  const partOf = (name, part) => document.getElementById(`${name}${suffix}-${part}-${index}`);
  const lastLineOf = name => [...partOf(name, "rule").querySelectorAll("text")].at(-1);
  const beforeRule = lastLineOf("roc").textContent.slice(0, -rule.length);
  let shownRule = rule;

  function moveDots(cells) {
    const drawn = placesOfDot(reported);
    if (Number.isNaN(drawn.pr[1])) drawn.pr[1] = placesOfDot(cellsAt(strictest)).pr[1];
    for (const [name, place] of Object.entries(placesOfDot(cells))) {
      const dot = partOf(name, "dot");
      const units = JSON.parse(dot.closest("figure").dataset.units);
      const shift = units.map((unit, axis) => unit * (place[axis] - drawn[name][axis]) || 0);
      dot.setAttribute("transform", `translate(${shift})`);
      dot.setAttribute("visibility", place.some(Number.isNaN) ? "hidden" : "visible");
      lastLineOf(name).textContent = beforeRule + shownRule;
    }
  }

  function show(text, cells, caution = null) {
    const [tp, fp, tn, fn] = cells;
    const isRefused = Number.isNaN(tp);
    const sign = !graded && text.startsWith(higher ? ">" : "<") ? "" : higher ? "≥ " : "≤ ";
    shownRule = isRefused ? "–" : text === start ? rule : sign + text + document.body.dataset.tried;
    for (const name of ["problem", "beyond", "nearest"]) slider.querySelector(`[data-${name}]`).hidden = name !== caution;
    for (const button of slider.querySelectorAll("[data-save-tried]")) button.disabled = isRefused;
    write("threshold", text);
    range.setAttribute("aria-valuetext", text);
    for (const [name, value] of Object.entries({ tp, fp, tn, fn })) write(name, isRefused ? "–" : count(value));
    const ill = prevalence ? prevalence / (tp + fn) : 1;
    const well = prevalence ? (1 - prevalence) / (fp + tn) : 1;
    const rates = { sensitivity: [tp, fn], specificity: [tn, fp], ppv: [ill * tp, well * fp], npv: [well * tn, ill * fn] };
    const isReported = cells.every((cell, at) => Math.abs(cell - reported[at]) <= 1e-9 * reported[at]);
    for (const [name, [hits, misses]] of Object.entries(rates)) {
      const isShareOfPeople = counted && hits + misses > 0 && !(prevalence && ["ppv", "npv"].includes(name));
      write(name, figure(hits / (hits + misses)));
      write(`${name}-interval`, isReported ? intervals[name] : isShareOfPeople ? wilson(hits, misses) : "");
    }
    moveDots(cells);
  }

  function follow() {
    const refuse = caution => show("", [NaN, NaN, NaN, NaN], caution);
    const given = typed.value.trim();
    const word = typedWord(given, words, graded, decimalMark);
    const value = word ? word[1] : graded ? NaN : typedNumber(given, decimalMark);
    const text = word ? word[0] : given === start || Number.isNaN(value) ? given : String(value);
    let at = stops.findIndex(stop => stop[1] === text);
    const isHeld = at >= 0 || text === start;
    if (at < 0) {
      const [least, greatest] = allowed.map(Number);
      if (!isHeld && Number.isNaN(value)) return refuse("problem");
      if (!isHeld && !word && (value < least || value > greatest)) return refuse("beyond");
      at = higher ? stops.findIndex(stop => +stop[0] >= value) : stops.findLastIndex(stop => +stop[0] <= value);
    }
    range.value = at < 0 ? strictest : at;
    if (text === start) return show(text, reported);
    if (at < 0) return show(text, nobodyPositive);
    return isHeld || complete ? show(text, cellsAt(at)) : show(stops[at][1], cellsAt(at), "nearest");
  }

  function reset() {
    typed.value = start;
    follow();
  }

  function triedTable() {
    const list = slider.querySelector("dl");
    const textsOf = tag => [...list.querySelectorAll(tag)].map(cell => cell.textContent.trim());
    const rows = [[...JSON.parse(list.dataset.headings), ...textsOf("dt")], [whose, shownRule, ...textsOf("dd")]];
    return csvOf(rows, [slider.parentElement.querySelector(".note").textContent]);
  }

  typed.addEventListener("input", follow);
  range.addEventListener("input", () => {
    typed.value = stops[range.value][1];
    show(typed.value, cellsAt(range.value));
  });
  slider.querySelector("[data-reset]").addEventListener("click", reset);
  addEventListener("beforeprint", reset); // on paper, the dots must be those of the tables
  for (const button of slider.querySelectorAll("[data-save-tried]")) {
    const format = button.dataset.saveTried;
    button.addEventListener("click", async () => {
      const content = format === "csv" ? triedTable() : await pictureOf(partOf("roc", "dot").closest("svg"), format);
      download(content, [format === "csv" ? "cutoff" : "roc", whose, slider.querySelector("[data-cell=threshold]").textContent], format);
    });
  }
  reset();
}

document.querySelectorAll(".slider").forEach(explore);
document.querySelectorAll(".explorers").forEach(section => section.removeAttribute("hidden"));
