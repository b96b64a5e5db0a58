// Draws times as dots on a logarithmic axis: node chart.mjs TIMES.csv > chart.svg
// The header is a title and up to four engines. Each row is a name, with no comma, and milliseconds; a cell may be empty.
import { readFileSync } from "node:fs";

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7"];
const [WIDTH, LEFT, RIGHT, TOP, ROW] = [820, 250, 780, 50, 28];

const [[title, ...engines], ...rows] = readFileSync(process.argv[2], "utf8").trim().split(/\r?\n/).map((line) => line.split(","));
const powers = rows.flatMap(([, ...times]) => times.filter(Boolean).map(Math.log10));
if (powers.length === 0 || !powers.every(Number.isFinite) || engines.length > COLOURS.length) {
  throw new Error(`${process.argv[2]}: expected times above zero for up to ${COLOURS.length} engines`);
}
const lowest = Math.floor(Math.min(...powers));
const highest = Math.floor(Math.max(...powers)) + 1;
const bottom = TOP + rows.length * ROW;

const xOf = (power) => Math.round(LEFT + ((RIGHT - LEFT) * (power - lowest)) / (highest - lowest));
const escaped = (words) => words.replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`);
const text = (x, y, anchor, words) => `<text x="${x}" y="${y + 4}" text-anchor="${anchor}">${escaped(words)}</text>`;
const line = (x1, y1, x2, y2) => `<path d="M${x1} ${y1}L${x2} ${y2}" stroke="#ddd"/>`;
const dot = (x, y, engine) => `<circle cx="${x}" cy="${y}" r="6" fill="${COLOURS[engine]}" fill-opacity="0.85"/>`;

const shapes = [`<rect width="100%" height="100%" fill="#fff"/>`, text(LEFT - 16, 22, "end", `${title} (log scale)`)];
engines.forEach((name, i) => shapes.push(dot(LEFT + 6 + 120 * i, 22, i), text(LEFT + 18 + 120 * i, 22, "start", name)));
for (let power = lowest; power <= highest; power++) {
  const label = `${10 ** (((power % 3) + 3) % 3)} ${["ns", "µs", "ms", "s", "ks"][Math.floor(power / 3) + 2]}`;
  shapes.push(line(xOf(power), TOP, xOf(power), bottom), text(xOf(power), bottom + 14, "middle", label));
}
rows.forEach(([name, ...times], row) => {
  const y = TOP + (row + 0.5) * ROW;
  shapes.push(line(LEFT, y, RIGHT, y), text(LEFT - 16, y, "end", name));
  times.forEach((ms, engine) => ms && shapes.push(dot(xOf(Math.log10(ms)), y, engine)));
});

console.log(`<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${bottom + 34}" font-family="sans-serif" font-size="13" fill="#222">`);
console.log(`${shapes.join("\n")}\n</svg>`);
