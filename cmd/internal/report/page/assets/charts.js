// Charts, as SVG that holds its own legend, so that each can be saved as a figure.

const chartWidth = 560;
const chartFont = "Inter, 'Helvetica Neue', Helvetica, Arial, sans-serif";
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `12px ${chartFont}` });
const textWidth = (text) => ruler.measureText(plain(text)).width;

// Shortens from the middle, as names tend to differ at their ends.
function fitted(text, width) {
  const letters = [...plain(text)];
  let fit = letters.join("");
  for (let keep = Math.min(letters.length >> 1, 60); keep > 0 && textWidth(fit) > width; keep--) {
    fit = letters.slice(0, keep).join("") + "…" + letters.slice(-keep).join("");
  }
  return fit;
}

const label = (x, y, text, anchor = "start", ink = "var(--muted)") => svg("text", { x, y, "text-anchor": anchor, style: { fill: ink } }, text);
const rule = (x1, y1, x2, y2, ink = "var(--line)") => svg("line", { x1, y1, x2, y2, style: { stroke: ink } });

// Lays out the legend from top down, and wraps it all in the chart's element.
function chart(title, parts, top, keys) {
  let x = 0, y = top;
  const legend = keys.map((key) => {
    const name = fitted(key.name, chartWidth - 40), sample = key.line ? 24 : 15, width = sample + textWidth(name) + 16;
    if (x > 0 && x + width > chartWidth + 16) [x, y] = [0, y + 19];
    const at = (x += width) - width;
    return [
      key.line ? svg("path", { d: `M${at} ${y - 4}h19`, ...stroke(key) }) : svg("rect", { x: at, y: y - 9, width: 10, height: 10, rx: 2, style: { fill: key.colour } }),
      label(at + sample, y, name, "start", "var(--text)"),
    ];
  });
  return svg("svg", { viewBox: `0 0 ${chartWidth} ${y + 6}`, role: "img", "aria-label": title, "font-family": chartFont, "font-size": 12 }, parts, legend);
}

// Lines differ in their dashes too, for print and for readers who see fewer colours. The dashes shift as the eight colours repeat.
const dashes = [null, "7 3", "2 3", "9 3 2 3"];
const stroke = (line) => ({ "stroke-width": 2, "stroke-linejoin": "round", "stroke-dasharray": dashes[(line.index + (line.index >> 3)) % 4], style: { stroke: line.colour, fill: "none" } });

// Round numbers from 0 to at least top.
function ticksTo(top, wholeOnly) {
  const rough = (top || 1) / 5, power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max([1, 2, 5, 10].find((m) => m * power >= rough - 1e-12) * power, wholeOnly ? 1 : 0);
  return Array.from({ length: Math.ceil((top || 1) / step - 1e-9) + 1 }, (_, i) => i * step);
}

// An axis for values from low to high: logarithmic if they are far apart.
function axisFor(low, high, wholeOnly) {
  if (!(low > 0 && high / low > 30)) {
    const ticks = ticksTo(high, wholeOnly);
    return { ticks, at: (v) => v / ticks.at(-1) };
  }
  const from = Math.floor(Math.log10(low)), to = Math.log10(high), ticks = [];
  for (let power = from; power <= to; power++) ticks.push(...(to - from > 3.5 ? [1] : [1, 2, 5]).map((m) => m * 10 ** power));
  return { log: true, ticks: ticks.filter((t) => t <= high), at: (v) => Math.max(Math.log10(v) - from, 0) / (to - from) };
}

// Step curves. Each line is {name, points: [[x, y], ...], end}, with x rising.
function curves(title, lines, { xTitle, yTitle, share = false, wholeX = true, height = 216 }) {
  const left = 54, right = chartWidth - 44, top = 16, bottom = top + height;
  const xs = lines.flatMap((l) => [...l.points.map((p) => p[0]), l.end]).filter((v) => v > 0);
  const xAxis = axisFor(xs.reduce((a, b) => Math.min(a, b), Infinity), most(xs), wholeX);
  const yTicks = share ? [0, 0.2, 0.4, 0.6, 0.8, 1] : ticksTo(most(lines.map((l) => l.points.at(-1)?.[1] ?? 0)), true);
  const x = (v) => +(left + xAxis.at(v) * (right - left)).toFixed(1), y = (v) => +(bottom - (v / yTicks.at(-1)) * (bottom - top)).toFixed(1);
  const show = share ? (v) => Math.round(100 * v) + "%" : whole;
  const keys = lines.map((l, i) => ({ ...l, line: true, index: l.index ?? i, colour: runColour(l.index ?? i) }));
  const ends = [];
  const drawn = keys.map((l) => {
    const last = l.points.at(-1)?.[1] ?? 0, start = share && l.points[0]?.[0] === 1 ? `M${x(1)} ${y(l.points[0][1])}` : `M${left} ${bottom}`;
    if (ends.every(([px, py]) => Math.abs(px - x(l.end)) > 30 || Math.abs(py - y(last)) > 11)) ends.push([x(l.end), y(last), show(last)]);
    return [
      svg("path", { d: start + l.points.map(([px, py]) => `H${x(px)}V${y(py)}`).join("") + `H${x(l.end)}`, ...stroke(l) }, svg("title", null, l.name)),
      svg("circle", { cx: x(l.end), cy: y(last), r: 3, style: { fill: l.colour } }),
    ];
  });
  const turned = label(0, 0, yTitle, "middle");
  turned.setAttribute("transform", `translate(11 ${(top + bottom) / 2}) rotate(-90)`);
  return chart(title, [
    yTicks.map((t) => [rule(left, y(t), right, y(t), t ? undefined : "var(--muted)"), label(left - 7, y(t) + 4, show(t), "end")]),
    xAxis.ticks.map((t) => [rule(x(t), bottom, x(t), bottom + 4, "var(--muted)"), label(x(t), bottom + 18, short(t), "middle")]),
    label((left + right) / 2, bottom + 37, xTitle + (xAxis.log ? " (log scale)" : ""), "middle"), turned, drawn,
    // Where a curve ends early, its figure goes above the lines that run on.
    ends.map(([px, py, text]) => label(px + 7, py + (px < right - 12 ? -5 : 4), text, "start", "var(--text)")),
  ], bottom + 62, keys);
}

// Bars that each fill the width. A row is {name, total: text, parts: Map(key → value)}.
function stacks(title, rows, keys, show) {
  const pitch = 48, height = 22;
  const bars = rows.map((row, i) => {
    const top = i * pitch + 19, total = sum([...row.parts.values()]);
    let x = 0;
    return [
      label(0, top - 6, fitted(row.name, chartWidth - textWidth(row.total) - 16), "start", "var(--text)"), label(chartWidth, top - 6, row.total, "end"),
      total === 0 && svg("rect", { y: top, width: chartWidth, height, style: { fill: "var(--sunken)" } }),
      keys.filter((key) => row.parts.get(key.id) > 0).map((key) => {
        const value = row.parts.get(key.id), width = (value / total) * chartWidth, at = (x += width) - width, text = show(value);
        return svg("g", null, svg("title", null, `${key.name}: ${text} (${percent(value / total)})`),
          svg("rect", { x: at.toFixed(1), y: top, width: Math.max(width - 1, 1).toFixed(1), height, style: { fill: key.colour } }),
          width > textWidth(text) + 8 && label(at + width / 2, top + 15, text, "middle", "var(--on-colour)"));
      }),
    ];
  });
  return chart(title, bars, rows.length * pitch + 16, keys.filter((key) => rows.some((row) => row.parts.get(key.id) > 0)));
}

// A dot with whiskers for each row: {name, share, interval}.
function whiskers(title, rows, xTitle) {
  const pitch = 48, left = 10, right = chartWidth - 16, bottom = rows.length * pitch;
  const ticks = ticksTo(100 * most(rows.map((row) => row.interval?.[1] ?? 0)), true);
  const x = (share) => +(left + ((100 * share) / ticks.at(-1)) * (right - left)).toFixed(1);
  return chart(title, [
    rows.map((row, i) => {
      const y = i * pitch + 30, figures = row.interval ? `${percent(row.share)} (${row.interval.map(percent).join(" to ")})` : "no result";
      return [
        label(0, y - 17, fitted(row.name, chartWidth - textWidth(figures) - 16), "start", "var(--text)"), label(chartWidth, y - 17, figures, "end"), rule(left, y, right, y),
        row.interval && svg("path", { d: `M${x(row.interval[0])} ${y - 4}v8m0-4H${x(row.interval[1])}m0-4v8`, ...stroke({ index: 0, colour: runColour(i) }) }),
        row.interval && svg("circle", { cx: x(row.share), cy: y, r: 4.5, style: { fill: runColour(i) } }),
      ];
    }),
    rule(left, bottom, right, bottom, "var(--muted)"),
    ticks.map((t) => [rule(x(t / 100), bottom, x(t / 100), bottom + 4, "var(--muted)"), label(x(t / 100), bottom + 18, t + "%", "middle")]),
    label(chartWidth / 2, bottom + 37, xTitle, "middle"),
  ], bottom + 36, []);
}

// Writes the chart with the light theme's colours spelled out.
function saveChart(name, node) {
  const root = document.documentElement, theme = root.dataset.theme, copy = node.cloneNode(true);
  const copies = copy.querySelectorAll("[style]");
  root.dataset.theme = "light";
  node.querySelectorAll("[style]").forEach((part, i) => {
    for (const property of part.style) copies[i].setAttribute(property, getComputedStyle(part).getPropertyValue(property));
    copies[i].removeAttribute("style");
  });
  root.dataset.theme = theme;
  const margin = 12, { width, height } = node.viewBox.baseVal;
  copy.setAttribute("viewBox", [-margin, -margin, width + 2 * margin, height + 2 * margin].join(" "));
  download(name + ".svg", "image/svg+xml", new XMLSerializer().serializeToString(copy));
}

function figure(name, title, content, note, ...controls) {
  const node = el("section.card.figure", { "data-figure": name },
    el("header", null, el("h2", null, title), controls,
      button("SVG", () => saveChart(name, node.querySelector("svg")), { class: "quiet", "aria-label": `Save “${title}” as SVG`, title: "Save as SVG" })),
    content, note && el("p.note", null, note));
  return node;
}
