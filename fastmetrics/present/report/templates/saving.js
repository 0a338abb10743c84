// Saving a table as CSV, and a figure as SVG or PNG.
const PNG_DPI = 600;
const POINTS_PER_INCH = 72;
const METRES_PER_INCH = 0.0254;
const PNG_HEADER_BYTES = 33;

function download(blob, names, format) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = `${names.filter(Boolean).join("-").slice(0, 120)}.${format}`;
  link.click();
}

function csvField(text, isName) {
  const number = text.replace("−", "-").replace(/,(?=\d{3})/g, "");
  if (!isName && /^-?\d+(\.\d+)?$/.test(number)) return number;
  const looksLikeFormula = /^\s*[=+\-@＝＋－＠]/.test(text);
  return `"${looksLikeFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function csvOf(rows, notes, startsWithNames = true) {
  const lines = rows.map(row => row.map((text, column) => csvField(text, startsWithNames && column === 0)).join(","));
  const byteOrderMark = "\ufeff"; // by which Excel knows UTF-8
  const text = [...lines, ...notes.map(note => csvField(note, true))].join("\r\n");
  return new Blob([byteOrderMark, text, "\r\n"], { type: "text/csv" });
}

function tableOf(block) {
  const rows = [...block.querySelectorAll("tr")].map(row => [...row.cells].map(cell => cell.textContent));
  const notes = [...block.querySelectorAll(".note")].map(note => note.textContent);
  return csvOf(rows, notes, block.dataset.name !== "thresholds");
}

async function pictureOf(svg, format) {
  const drawing = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  if (format === "svg") return drawing;
  const image = new Image();
  image.src = URL.createObjectURL(drawing);
  await image.decode();
  const canvas = document.createElement("canvas");
  canvas.width = Math.round(svg.viewBox.baseVal.width / POINTS_PER_INCH * PNG_DPI);
  canvas.height = Math.round(svg.viewBox.baseVal.height / POINTS_PER_INCH * PNG_DPI);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  const png = await new Promise(resolve => canvas.toBlob(resolve));
  return new Blob([png.slice(0, PNG_HEADER_BYTES), resolutionChunk(), png.slice(PNG_HEADER_BYTES)], { type: png.type });
}

// A canvas records no resolution. This is PNG's pHYs: its length, its name, pixels per metre both ways, and a CRC-32.
function resolutionChunk() {
  const bytes = new Uint8Array(21);
  const view = new DataView(bytes.buffer);
  view.setUint32(0, 9);
  bytes.set(new TextEncoder().encode("pHYs"), 4);
  for (const at of [8, 12]) view.setUint32(at, Math.round(PNG_DPI / METRES_PER_INCH));
  bytes[16] = 1;
  let crc = ~0;
  for (const byte of bytes.subarray(4, 17)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  view.setInt32(17, ~crc);
  return bytes;
}

for (const button of document.querySelectorAll("[data-save]")) {
  const format = button.dataset.save;
  const block = button.closest("[data-name]");
  const asReported = block.querySelector("svg")?.cloneNode(true); // before any cut-off is tried
  button.addEventListener("click", async () => {
    const content = format === "csv" ? tableOf(block) : await pictureOf(asReported, format);
    download(content, [block.dataset.name, block.dataset.whose], format);
  });
}
