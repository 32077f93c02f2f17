// A forecaster's held-out forecasts over time, beside the seasonal naive ones.

/** The stretches of a list that have values, each as points of [step, value]. */
function stretches(values, first = 0, end = values.length) {
  const all = [[]];
  for (let step = first; step < end; step++) {
    if (values[step] == null) all.push([]);
    else all.at(-1).push([step, values[step]]);
  }
  return all.filter((points) => points.length > 0);
}

/** A decimal year needs few of its digits. */
function timeText(text) {
  return /^-?\d+\.\d{4,}$/.test(text) && text > 1 ? String(Number(Number(text).toFixed(2))) : text;
}

/** Its ticks lie whole seasons from the first forecast, or else even parts of one. */
function timeAxis({ times, origin }, season, from, to) {
  const last = Math.max(times.length - 1, 1);
  const x = axis([], from, to, { ticks: [0, last], text: (step) => timeText(times[step]) });
  const width = 6 * Math.max(...times.map((time) => timeText(time).length));
  let stride = Math.ceil(((width + 24) * last) / (to - from));
  while (season % stride !== 0 && stride % season !== 0) stride++;
  const fits = (step) => x.at(step) > width / 2 && x.at(step) + width / 2 < to + 12;
  x.ticks = [...times.keys()].filter((step) => (step - origin) % stride === 0 && fits(step));
  return x;
}

function forecastLines(plot, { season }) {
  const { values, origin, forecast, naive } = plot;
  const naiveName = season > 1 ? "seasonal naive" : "naive";
  return [
    { name: "history", colour: "var(--quiet)", values, end: origin + 1, read: [0, origin] },
    { name: naiveName, colour: "var(--series-1)", values: naive, dashed: true },
    { name: "actual", colour: "var(--text)", values, first: origin, read: [origin, Infinity] },
    { name: "forecast", colour: "var(--series-0)", values: forecast },
  ];
}

/** The legend gives the values at the step under the pointer. */
function forecastChart(plot, { target, time, figures }) {
  const { times, origin, lower, upper } = plot;
  const lines = forecastLines(plot, figures);
  const all = [...lines.flatMap((line) => line.values), ...lower, ...upper];
  const y = axis(
    all.filter((value) => value != null),
    208,
    8,
  );
  const x = timeAxis(
    plot,
    figures.season,
    24 + 6 * Math.max(...y.ticks.map((tick) => y.text(tick).length)),
    708,
  );
  const chart = chartFrame(x, y, `${target} and its forecast`, { yTitle: target });
  const colour = "var(--series-0)";
  const uppers = stretches(upper);
  const guide = svg("path", { class: "guide" });
  const caption = label((x.from + x.to) / 2, y.from + 29, "middle", "");
  chart.append(
    ...x.ticks.map((step) => svg("path", { class: "rule", d: `M${x.at(step)},${y.from}v5` })),
    ...stretches(lower).map((lower, index) => band({ lower, upper: uppers[index], colour }, x, y)),
    guide,
    caption,
    ...lines.flatMap((line) =>
      stretches(line.values, line.first, line.end).map((points) =>
        (points.length > 1 ? polyline : curve)({ ...line, points }, x, y),
      ),
    ),
  );

  const keys = html("div", { class: "legend" });
  const show = (step) => {
    guide.setAttribute("d", `M${x.at(step ?? origin)},${y.from}V${y.to}`);
    caption.textContent = step == null ? shortened(time, 60) : timeText(times[step]);
    const read = ({ values, read: [first, end] = [0, Infinity] }) =>
      step >= first && step < end ? values[step] : null;
    const bounds = lower[step] == null ? "" : ` ${figure(lower[step])} to ${figure(upper[step])}`;
    const name = `${tickText(100 * figures.interval)}% interval${bounds}`;
    keys.replaceChildren(
      ...lines.map((line) => legendKey(line, read(line))),
      ...(figures.interval ? [legendKey({ name, colour, kind: "band" })] : []),
    );
  };
  chart.onpointermove = ({ clientX }) => {
    const place = new DOMPoint(clientX).matrixTransform(chart.getScreenCTM().inverse()).x;
    show(nearest([...times.keys()], (step) => Math.abs(x.at(step) - place)));
  };
  chart.onpointerleave = () => show();
  show();
  return [chart, keys];
}

function forecastFigures({ figures, horizon, series, series_count: all }, split) {
  const { baseline, season, interval, coverage, width, steps } = figures;
  const rows = ["mae", "rmse"].map((key) => [key, figure(figures[key]), figure(baseline[key])]);
  const rule = season > 1 ? `the last ${count(season)} steps` : "the last value";
  const naive = season > 1 ? "seasonal naive" : "naive";
  const percent = (share) => `${Math.round(100 * share)}%`;
  return card(
    `Up to ${count(horizon)} step${horizon > 1 ? "s" : ""} ahead`,
    `${count(steps)} ${split} forecasts`,
    table(rows, ["", "model", naive]),
    remark(`The ${naive} forecast repeats ${rule}.`),
    interval &&
      remark(
        `The ${percent(interval)} intervals cover ${percent(coverage)} of these values, ` +
          `and are ${figure(width)} wide on average.`,
      ),
    series.some(({ times, origin }) => times.length - origin > horizon) &&
      remark("The plots show several forecasts in a row, each from the values before it."),
    all > series.length &&
      remark(`${series.length} of the ${count(all)} series are shown, from large to small.`),
  );
}

addSection(
  "Forecasts",
  ({ assessment }) => {
    const forecasts = assessment?.forecasts;
    if (!forecasts) return [];
    const plots = forecasts.series.map((plot) =>
      card(
        shortened(plot.name || forecasts.target, 60),
        shortened(forecasts.group.join(", "), 40),
        ...forecastChart(plot, forecasts),
      ),
    );
    return [forecastFigures(forecasts, assessment.split), ...plots];
  },
  "stack wide",
);
