// Which columns matter: their importance, and what they add to each row's prediction.

const mostBars = 15;

/** A chart with a line for each column. `draw` gives a line's marks, from the x axis and its y. */
function columnChart({ name, title, columns, values, pitch, right = 0 }, draw) {
  const names = columns.map(({ column }) => shortened(column.replaceAll("\n", " "), 20));
  const left = Math.max(...names.map((text) => [...text].length)) * 6.4 + 12;
  const x = axis([0, ...values], left, 348 - right);
  const bottom = columns.length * pitch + 4;
  const widest = Math.max(...x.ticks.map((tick) => tickText(tick).length)) * 6.4 + 4;
  const stride = Math.ceil(widest / (x.at(x.ticks[1]) - x.from));
  const zero = x.ticks.findIndex((tick) => Math.abs(x.at(tick) - x.at(0)) < 0.5);
  const line = (column, index) => {
    const y = (index + 0.5) * pitch + 2;
    const heading = label(left - 7, y, "end", names[index], { class: "column" });
    return svg("g", {}, svg("title", {}, column.column), heading, draw(column, x, y));
  };
  return svg(
    "svg",
    {
      class: "chart explanation",
      viewBox: `0 0 360 ${bottom + 36}`,
      role: "img",
      "aria-label": name,
    },
    x.ticks.flatMap((tick, index) => [
      svg("path", { class: index === zero ? "zero" : "rule", d: `M${x.at(tick)},0V${bottom}` }),
      (index - zero) % stride === 0 && label(x.at(tick), bottom + 11, "middle", tickText(tick)),
    ]),
    columns.map(line),
    label(180, bottom + 28, "middle", shortened(title, 60)),
  );
}

/** A whisker reaches one standard deviation of the shuffles to either side. */
function importanceChart({ metric, score, columns: all }) {
  const columns = all.filter(({ importance }) => Number.isFinite(importance)).slice(0, mostBars);
  if (columns.length === 0) return null;
  const reach = ({ importance, std = 0 }) => [importance - std, importance + std];
  // What is barely below 0 is noise, and would cost the axis a whole step.
  const [, largest] = extent(columns.flatMap(reach));
  const values = columns.flatMap(reach).filter((value) => value > 0 || value < -0.01 * largest);
  const title = metric
    ? `rise of ${metric === "rmse" ? "RMSE" : "log loss"} from ${figure(score)} when shuffled`
    : "mean absolute attribution";
  return columnChart(
    { name: "importance", title, columns, values, pitch: 19, right: 36 },
    (column, x, y) => {
      const [start, end] = extent([x.at(0), x.at(column.importance)]);
      const [low, high] = reach(column).map(x.at);
      return [
        svg("rect", { class: "bar", x: start, y: y - 6, width: end - start, height: 12, rx: 2 }),
        svg("path", { class: "whisker", d: `M${low},${y}H${high}` }),
        label(
          x.to + 48,
          y,
          "end",
          Math.abs(column.importance) < 0.005 * largest ? "≈ 0" : figure(column.importance),
        ),
      ];
    },
  );
}

/** Offsets across a line, so that points which would cover each other pile up to either side. */
function swarm(places, room) {
  const piles = new Map();
  const levels = places.map((place) => {
    const bin = Math.round(place / 3);
    const level = piles.get(bin) ?? 0;
    piles.set(bin, level + 1);
    return Math.ceil(level / 2) * (level % 2 ? 1 : -1);
  });
  const step = Math.min(2, room / Math.max(1, ...levels));
  return levels.map((level) => level * step);
}

/** A point for each row, coloured by how high the column's value is in it. */
function attributionChart({ output, baseline, columns: all }) {
  const columns = all.filter(({ attributions }) => attributions.every(Number.isFinite));
  if (columns.length === 0) return null;
  const values = columns.flatMap(({ attributions }) => attributions);
  const title =
    output == null
      ? "adds to the probability of the predicted class"
      : `adds to ${shortened(output, 24)}, from ${figure(baseline)}`;
  return columnChart(
    { name: "attributions", title, columns, values, pitch: 26 },
    ({ attributions, ranks }, x, y) => {
      const places = attributions.map(x.at);
      return swarm(places, 10).map((offset, row) =>
        svg("circle", {
          class: ranks ? "ranked" : "unranked",
          style: `--rank: ${100 * (ranks?.[row] ?? 0)}%`,
          cx: places[row],
          cy: y + offset,
          r: 1.7,
        }),
      );
    },
  );
}

function attributionLegend({ columns }) {
  const low = { name: "low value", colour: "var(--series-0)" };
  const high = { name: "high value", colour: "var(--series-1)" };
  const unranked = { name: "category or text", colour: "var(--quiet)" };
  return legend(columns.every(({ ranks }) => ranks) ? [low, high] : [low, high, unranked]);
}

function explanationCards({ sections }) {
  const explanation = sections?.explanation;
  if (!explanation) return [];
  const { split, all_rows: all, sample } = explanation;
  const source = (rows) => `${rows < all ? `${count(rows)} of ` : ""}${count(all)} ${split} rows`;
  return explanation.targets.flatMap((target, index) => {
    const { length } = target.columns;
    const remarks = [
      length > mostBars && `The first ${mostBars} of ${count(length)} columns.`,
      explanation.is_brief && "A quick estimate; “dagweft explain” replaces it with a fuller one.",
    ];
    const bars = [importanceChart(target), ...remarks.filter(Boolean).map(remark)];
    const plot = sample?.targets[index];
    const rows = plot && [attributionChart(plot), attributionLegend(plot)];
    return [
      card(`importance for ${target.target}`, source(explanation.rows), bars),
      rows && card(`attributions for ${target.target}`, source(sample.rows), rows),
    ];
  });
}

addSection("Columns", explanationCards);
