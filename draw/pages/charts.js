// Line charts, and the axes that other charts share.

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function label(x, y, anchor, text, attributes = {}) {
  return svg("text", { x, y, dy: "0.35em", "text-anchor": anchor, ...attributes }, text);
}

function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** A measurement, to four digits. */
function figure(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e7)) return value.toExponential(2);
  return size >= 1000 ? count(Math.round(value)) : value.toPrecision(4);
}

function tickText(value) {
  const size = Math.abs(value);
  const exact = Number(value.toPrecision(10));
  if (size !== 0 && (size < 1e-4 || size >= 1e6)) return exact.toExponential();
  return size >= 1000 ? count(exact) : String(exact);
}

function extent(values) {
  return values.reduce(
    ([low, high], v) => [Math.min(low, v), Math.max(high, v)],
    [Infinity, -Infinity],
  );
}

/** Round values that take in [low, high], at least `least` apart. */
function roundTicks(low, high, least = 0) {
  const span = high - low > Math.abs(high) * 1e-7 ? high - low : Math.abs(high) || 1;
  const power = 10 ** Math.floor(Math.log10(span / 6));
  const step = Math.max(least, power * [1, 2, 5, 10].find((unit) => unit * power * 6 >= span));
  const first = Math.floor(low / step + 1e-9);
  const steps = Math.max(1, Math.ceil(high / step - 1e-9) - first);
  return Array.from({ length: steps + 1 }, (_, index) => (first + index) * step);
}

/** `at` takes a value to its coordinate between `from` and `to`. */
function axis(values, from, to, { log = false, least = 0 } = {}) {
  const warp = log ? Math.log10 : (value) => value;
  const marks = roundTicks(...extent(values.map(warp)), log ? 1 : least);
  return {
    from,
    to,
    ticks: log ? marks.map((mark) => 10 ** mark) : marks,
    at: (value) => from + ((warp(value) - marks[0]) / (marks.at(-1) - marks[0])) * (to - from),
  };
}

/** An empty chart with its rules and ticks. */
function chartFrame(x, y, name) {
  const viewBox = `0 0 ${x.to + 12} ${y.from + 36}`;
  return svg(
    "svg",
    { class: "chart", viewBox, role: "img", "aria-label": name },
    y.ticks.flatMap((tick) => [
      svg("path", { class: "rule", d: `M${x.from},${y.at(tick)}H${x.to}` }),
      label(x.from - 7, y.at(tick), "end", tickText(tick)),
    ]),
    x.ticks.map((tick) => label(x.at(tick), y.from + 13, "middle", tickText(tick))),
  );
}

function legendKey({ name, colour, dashed }, value) {
  const attributes = { class: dashed ? "key dashed" : "key", style: `--series: ${colour}` };
  return html("span", attributes, name, value != null && html("b", {}, ` ${figure(value)}`));
}

function curve({ points, colour, dashed }, x, y) {
  const places = points.map(([epoch, value]) => [x.at(epoch), y.at(value)]);
  const [cx, cy] = places.at(-1);
  return svg(
    "g",
    { style: `--series: ${colour}` },
    svg("polyline", { class: dashed ? "curve dashed" : "curve", points: places.join(" ") }),
    svg("circle", { cx, cy, r: dashed ? 1.8 : 2.6 }),
  );
}

function nearest(values, distance) {
  return values.reduce((best, value) => (distance(value) < distance(best) ? value : best));
}

/**
 * Each series has `points` of [epoch, value]. The legend gives the values at the epoch under the
 * pointer, and otherwise at the `marked` epoch, or else the last ones.
 */
function lineChart(name, series, { log, marked }) {
  const points = series.flatMap((one) => one.points);
  const epochs = points.map(([epoch]) => epoch);
  const x = axis([0, ...epochs], 46, 348, { least: 1 });
  const y = axis(
    points.map(([, value]) => value),
    188,
    8,
    { log },
  );
  const guide = svg("path", { class: "guide" });
  const caption = label((x.from + x.to) / 2, y.from + 29, "middle", "");
  const legend = html("div", { class: "legend" });

  const show = (epoch) => {
    guide.setAttribute("d", epoch ? `M${x.at(epoch)},${y.from}V${y.to}` : "");
    caption.textContent = epoch ? `epoch ${count(epoch)}` : "epoch";
    const read = ({ points }) => {
      if (!epoch) return points.at(-1)[1];
      if (epoch <= points.at(-1)[0]) return nearest(points, ([at]) => Math.abs(at - epoch))[1];
    };
    legend.replaceChildren(
      ...series.filter((one) => one.name).map((one) => legendKey(one, read(one))),
    );
  };
  const chart = chartFrame(x, y, name);
  chart.append(guide, caption, ...series.map((one) => curve(one, x, y)));
  chart.onpointermove = ({ clientX }) => {
    const place = new DOMPoint(clientX).matrixTransform(chart.getScreenCTM().inverse()).x;
    show(nearest(epochs, (epoch) => Math.abs(x.at(epoch) - place)));
  };
  chart.onpointerleave = () => show(marked);
  show(marked);
  return [chart, legend];
}
