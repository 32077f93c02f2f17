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

/**
 * `at` takes a value to its coordinate between `from` and `to`. Given `ticks` must take in all the
 * values, and `text` spells them.
 */
function axis(values, from, to, { log = false, least = 0, ticks, text = tickText } = {}) {
  const warp = log ? Math.log10 : (value) => value;
  const marks = ticks?.map(warp) ?? roundTicks(...extent(values.map(warp)), log ? 1 : least);
  return {
    from,
    to,
    text,
    ticks: log ? marks.map((mark) => 10 ** mark) : marks,
    at: (value) => from + ((warp(value) - marks[0]) / (marks.at(-1) - marks[0])) * (to - from),
  };
}

function turned(x, y, degrees) {
  return { transform: `rotate(${degrees} ${x} ${y})` };
}

/** An empty chart with its rules, ticks and the titles of its axes. */
function chartFrame(x, y, name, { xTitle, yTitle } = {}) {
  const viewBox = `0 0 ${x.to + 12} ${y.from + 36}`;
  const middle = (y.from + y.to) / 2;
  const fitted = (title, { from, to }) => shortened(title, Math.floor(Math.abs(to - from) / 6));
  return svg(
    "svg",
    { class: "chart", viewBox, role: "img", "aria-label": name },
    y.ticks.flatMap((tick) => [
      svg("path", { class: "rule", d: `M${x.from},${y.at(tick)}H${x.to}` }),
      label(x.from - 7, y.at(tick), "end", y.text(tick)),
    ]),
    x.ticks.map((tick) => label(x.at(tick), y.from + 13, "middle", x.text(tick))),
    xTitle && label((x.from + x.to) / 2, y.from + 29, "middle", fitted(xTitle, x)),
    yTitle && label(6, middle, "middle", fitted(yTitle, y), turned(6, middle, -90)),
  );
}

/** Its `kind` may be "dot" or "band" in place of a line. */
function legendKey({ name, colour, dashed, kind = dashed ? "dashed" : "" }, value) {
  const attributes = { class: `key ${kind}`, style: `--series: ${colour}` };
  return html("span", attributes, name, value != null && html("b", {}, ` ${figure(value)}`));
}

function legend(series) {
  const keys = series.filter(Boolean).map((one) => legendKey(one));
  return html("div", { class: "legend" }, keys);
}

function placed(points, x, y) {
  return points.map(([across, up]) => [x.at(across), y.at(up)]).join(" ");
}

function dot(cx, cy, r, colour, story) {
  return svg(
    "circle",
    { cx, cy, r, style: `--series: ${colour}` },
    story && svg("title", {}, story),
  );
}

function polyline({ points, colour, dashed }, x, y) {
  const attributes = { class: dashed ? "curve dashed" : "curve", style: `--series: ${colour}` };
  return svg("polyline", { ...attributes, points: placed(points, x, y) });
}

/** A line with a dot at its end. */
function curve(series, x, y) {
  const [across, up] = series.points.at(-1);
  const end = dot(x.at(across), y.at(up), series.dashed ? 1.8 : 2.6, series.colour);
  return svg("g", {}, polyline(series, x, y), end);
}

/** Shades what lies between two lines, whose points are in the same order. */
function band({ lower, upper, colour }, x, y) {
  const points = placed([...lower, ...upper.toReversed()], x, y);
  return svg("polygon", { class: "band", style: `--series: ${colour}`, points });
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
  const keys = html("div", { class: "legend" });

  const show = (epoch) => {
    guide.setAttribute("d", epoch ? `M${x.at(epoch)},${y.from}V${y.to}` : "");
    caption.textContent = epoch ? `epoch ${count(epoch)}` : "epoch";
    const read = ({ points }) => {
      if (!epoch) return points.at(-1)[1];
      if (epoch <= points.at(-1)[0]) return nearest(points, ([at]) => Math.abs(at - epoch))[1];
    };
    keys.replaceChildren(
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
  return [chart, keys];
}
