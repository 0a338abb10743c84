// Saving a table as CSV, and a figure as SVG or PNG.
const PNG_SCALE = 600 / 96;

function download(blob, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
}

function csvField(text, isName) {
  const number = text.replace("−", "-").replaceAll(",", "");
  if (!isName && /^-?\d+(\.\d+)?$/.test(number)) return number;
  const looksLikeFormula = /^\s*[=+\-@＝＋－＠]/.test(text);
  return `"${looksLikeFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function csvOf(block) {
  const startsWithNames = block.dataset.name !== "thresholds";
  const lines = [...block.querySelectorAll("tr")].map(row =>
    [...row.cells].map((cell, column) => csvField(cell.textContent, startsWithNames && column === 0)).join(","));
  const notes = [...block.querySelectorAll(".note")].map(note => csvField(note.textContent, true));
  const byteOrderMark = "\ufeff"; // by which Excel knows UTF-8
  return new Blob([byteOrderMark, [...lines, ...notes].join("\r\n"), "\r\n"], { type: "text/csv" });
}

function svgOf(block) {
  return new Blob([new XMLSerializer().serializeToString(block.querySelector("svg"))], { type: "image/svg+xml" });
}

async function pngOf(block) {
  const image = new Image();
  image.src = URL.createObjectURL(svgOf(block));
  await image.decode();
  const canvas = document.createElement("canvas");
  canvas.width = PNG_SCALE * image.width;
  canvas.height = PNG_SCALE * image.height;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise(resolve => canvas.toBlob(resolve));
}

for (const button of document.querySelectorAll("[data-save]")) {
  const format = button.dataset.save;
  const block = button.closest("[data-name]");
  const contentOf = { csv: csvOf, svg: svgOf, png: pngOf }[format];
  button.addEventListener("click", async () => download(await contentOf(block), `${block.dataset.name}.${format}`));
}
