// Each head's figures beside their baselines, its confusion matrix, and predicted against actual.

function className(name) {
  return shortened(String(name).replaceAll("\n", "↵").replace(/^ $/, "␣"), 16);
}

/** A cell's colour is its share of its row, so that a rare class shows as well as a common one. */
function confusionChart({ classes, confusion_matrix: matrix }, target) {
  const size = Math.min(110, 300 / classes.length);
  const side = size * classes.length;
  const names = classes.map(className);
  const font = Math.min(10.5, size);
  const nameWidth = Math.max(...names.map((name) => name.length)) * font * 0.62;
  const upright = nameWidth < size;
  const left = Math.max(nameWidth + 30, (360 - side) / 2);
  const bottom = side + (upright ? 20 : nameWidth * 0.75 + 18);
  const middle = (index) => (index + 0.5) * size;
  const gap = size > 12 ? 1.5 : 0;

  const cells = (row, actual) => {
    const total = row.reduce((sum, cell) => sum + cell, 0);
    return row.flatMap((cell, predicted) => {
      const share = cell > 0 ? 12 + (88 * cell) / total : 0;
      const [x, y] = [left + predicted * size, actual * size];
      const square = { x, y, width: size - gap, height: size - gap, rx: gap * 2 };
      const story = `${count(cell)} of ${count(total)} ${classes[actual]} taken for ${classes[predicted]}`;
      const digits = Math.min(12, (size * 1.4) / String(cell).length, size * 0.5);
      return [
        svg(
          "rect",
          { class: "cell", style: `--share: ${share}%`, ...square },
          svg("title", {}, story),
        ),
        cell > 0 &&
          digits >= 6 &&
          label(x + square.width / 2, y + square.height / 2, "middle", String(cell), {
            class: share > 65 ? "count strong" : "count",
            style: `font-size: ${digits}px`,
          }),
      ];
    });
  };
  const namePair = (name, index) => {
    const style = `font-size: ${font}px`;
    const [x, y] = [left + middle(index), side + 9];
    return [
      label(left - 7, middle(index), "end", name, { style }),
      label(x, y, upright ? "middle" : "end", name, { style, ...turned(x, y, upright ? 0 : -45) }),
    ];
  };
  const edge = left - nameWidth - 22;
  const viewBox = `0 0 ${Math.max(360, left + side)} ${bottom + 16}`;
  return svg(
    "svg",
    { class: "chart confusion", viewBox, role: "img", "aria-label": "confusion matrix" },
    matrix.flatMap(cells),
    names.flatMap(namePair),
    label(
      edge,
      side / 2,
      "middle",
      shortened(`actual ${target}`, Math.floor(side / 5)),
      turned(edge, side / 2, -90),
    ),
    label(left + side / 2, bottom + 8, "middle", shortened(`predicted ${target}`, 40)),
  );
}

function percent(share) {
  return `${Number((share * 100).toPrecision(4))}%`;
}

/** At each prediction, it spans the actual values that the interval holds. */
function intervalBand(rows, colour, x, y) {
  const sorted = rows.toSorted((a, b) => a.predicted - b.predicted);
  const shown = (value) => Math.min(Math.max(value, x.ticks[0]), x.ticks.at(-1));
  const edge = (end) => sorted.map(({ bounds, predicted }) => [shown(bounds[end]), predicted]);
  return band({ lower: edge(0), upper: edge(1), colour }, x, y);
}

/** Both axes are the same, so a perfect model's points lie on the diagonal. */
function scatterChart({ name, rows }, interval) {
  const values = rows.length > 0 ? rows.flatMap((row) => [row.actual, row.predicted]) : [0];
  const [x, y] = [axis(values, 70, 348), axis(values, 286, 8)];
  const titles = { xTitle: `actual ${name}`, yTitle: `predicted ${name}` };
  const chart = chartFrame(x, y, "predicted against actual", titles);
  // Columns have intervals of their own, which one band could not show.
  const hasBand = interval && rows.length > 0 && rows.every((row) => row.column === rows[0].column);
  const colour = "var(--series-0)";
  if (hasBand) chart.append(intervalBand(rows, colour, x, y));
  chart.append(
    svg("path", { class: "guide", d: `M${x.from},${y.from}L${x.to},${y.to}` }),
    ...rows.map(({ actual, predicted }) =>
      svg("circle", { class: "point", cx: x.at(actual), cy: y.at(predicted), r: 2.2 }),
    ),
  );
  return [
    chart,
    hasBand && legend([{ name: `${percent(interval)} interval`, colour, kind: "band" }]),
  ];
}

/** The name of the target as the user knows it. */
function targetName({ units, columns = [], target, name }) {
  return (
    units || (columns.length > 0 && columns.length <= 3 && columns.join(", ")) || target || name
  );
}

/** A few named columns get a plot each, since their units may differ. */
function scatterPlots(head) {
  const rows = head.points
    .map(([actual, predicted], at) => {
      return {
        actual,
        predicted,
        bounds: head.bounds?.[at],
        column: head.point_columns?.[at] ?? 0,
      };
    })
    .filter((row) => Number.isFinite(row.actual) && Number.isFinite(row.predicted));
  const { columns = [] } = head;
  const areNamed =
    columns.length <= 6 && new Set(rows.map((row) => row.column)).size === columns.length;
  if (!areNamed || columns.length < 2) return [{ name: targetName(head), rows }];
  return columns.map((name, column) => ({
    name,
    rows: rows.filter((row) => row.column === column),
  }));
}

/** Each metric beside its baseline, and then the threshold or the intervals. */
function headFigures({
  figures,
  baseline,
  points,
  positive_class,
  threshold,
  interval,
  coverage,
  width,
}) {
  const rows = Object.entries(figures).map(([metric, value]) =>
    [metric, value, ...(baseline ? [baseline[metric]] : [])].map((cell, at) =>
      at > 0 ? figure(cell) : cell,
    ),
  );
  const answer = points ? "mean, or for mae their median" : "class shares";
  const thresholds = [threshold].flat().map(figure).join(", ");
  return [
    table(rows, ["", "model", ...(baseline ? ["baseline"] : [])]),
    baseline && remark(`The baseline always answers the training rows' ${answer}.`),
    threshold != null &&
      remark(`${positive_class} is chosen above a probability of ${shortened(thresholds, 80)}.`),
    interval != null &&
      remark(
        `${percent(interval)} intervals are ${figure(width)} wide on average, and hold ${percent(coverage)} of these rows, which calibrated them.`,
      ),
  ];
}

/** Each class's figures, and how well the commonest class alone would do. */
function classFigures({ classes, per_class: figures, majority_class, majority_rate }) {
  const metrics = ["precision", "recall", "f1"];
  const rows = classes.map((name) => [
    className(name),
    ...metrics.map((metric) => figure(figures[name]?.[metric])),
    count(figures[name]?.support ?? 0),
  ]);
  const baseline = `Always answering ${majority_class} has an accuracy of ${figure(majority_rate)}.`;
  return [table(rows, ["class", ...metrics, "support"]), remark(baseline)];
}

function headCards(head, source) {
  const target = targetName(head);
  const figures = head.figures && card(`figures of ${target}`, source, headFigures(head));
  if (head.points) {
    const plotted = (plot) =>
      card(`predicted ${plot.name}`, source, scatterChart(plot, head.interval));
    return [figures, ...scatterPlots(head).map(plotted)];
  }
  return [
    figures,
    card(`predicted ${target}`, source, confusionChart(head, target)),
    head.precision_recall &&
      card(`precision and recall of ${target}`, source, precisionRecallChart(head)),
    head.reliability?.length > 0 &&
      card(`reliability of ${target}`, source, reliabilityChart(head)),
    head.per_class && card(`classes of ${target}`, source, classFigures(head)),
  ];
}

addSection("Predictions", ({ assessment }) => {
  if (!assessment) return [];
  const { rows, split_rows: all, split, heads } = assessment;
  const source = `${rows < all ? `${count(rows)} of ` : ""}${count(all)} ${split} rows`;
  return heads.flatMap((head) => headCards(head, source));
});
