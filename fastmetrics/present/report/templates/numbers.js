// Numbers as the commands read and write them.
const Z = 1.959963984540054;
const HALF_UP = 1e-9;

function figure(value) {
  if (Number.isNaN(value)) return "–";
  const fixed = decimals => (value + HALF_UP / 10 ** decimals).toFixed(decimals);
  for (let decimals = 3; decimals <= 12; decimals++) {
    if (![0, 1].includes(Number(fixed(decimals)))) return fixed(decimals);
  }
  return fixed(3);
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

// Without case, padding or full-width forms.
function folded(text) {
  return text.normalize("NFKC").replaceAll("−", "-").toLowerCase().trim().split(/\s+/).join(" ");
}

// The column's decimal mark settles 1,800.
function typedNumber(text, decimalMark) {
  let plain = folded(text).replace("。", ".");
  const exponent = plain.endsWith("%") ? "e-2" : "";
  plain = plain.replace(/ ?%$/, "");
  const grouped = /^[+-]?[1-9]\d{0,2}([,. '])\d{3}(\1\d{3})*(?!\1)([.,]\d*)?$/.exec(plain);
  const isEitherWay = /^[+-]?\d{1,3}[.,]\d{3}$/.test(plain);
  if (grouped && !(isEitherWay && [".", decimalMark].includes(grouped[1]))) plain = plain.replaceAll(grouped[1], "");
  plain = plain.replace(",", ".") + exponent;
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/.test(plain) ? Number(plain) : NaN;
}

// A grade or a limit, with its score.
function typedWord(text, words, areGrades, decimalMark) {
  const keyOf = word => {
    const [, sign, rest] = /^([<≤]=?|[>≥]=?)?(.*)$/.exec(folded(word));
    const number = areGrades && sign ? NaN : typedNumber(rest, decimalMark);
    return Number.isNaN(number) ? folded(word) : `${sign ? /[<≤]/.test(sign) : ""} ${number}`;
  };
  return words.find(([word]) => word === text) ?? words.find(([word]) => keyOf(word) === keyOf(text));
}
