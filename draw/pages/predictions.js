// The confusion matrix, and predicted against actual.

function turned(x, y, degrees) {
  return { transform: `rotate(${degrees} ${x} ${y})` };
}

function className(name) {
  return shortened(String(name).replaceAll("\n", "↵").replace(/^ $/, "␣"), 16);
}

/** A cell's colour is its share of its row, so that a rare class shows as well as a common one. */
function confusionChart({ classes, confusion_matrix: matrix }) {
  const size = Math.min(64, 300 / classes.length);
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
    label(edge, side / 2, "middle", "actual", turned(edge, side / 2, -90)),
    label(left + side / 2, bottom + 8, "middle", "predicted"),
  );
}

/** Both axes are the same, so a perfect model's points lie on the diagonal. */
function scatterChart({ points }) {
  const finite = points.filter((point) => point.every(Number.isFinite));
  const values = finite.length > 0 ? finite.flat() : [0];
  const [x, y] = [axis(values, 64, 348), axis(values, 292, 8)];
  const chart = chartFrame(x, y, "predicted against actual");
  const middle = (y.from + y.to) / 2;
  chart.append(
    svg("path", { class: "guide", d: `M${x.from},${y.from}L${x.to},${y.to}` }),
    label((x.from + x.to) / 2, y.from + 29, "middle", "actual"),
    label(6, middle, "middle", "predicted", turned(6, middle, -90)),
    ...finite.map(([actual, predicted]) =>
      svg("circle", { class: "point", cx: x.at(actual), cy: y.at(predicted), r: 2.4 }),
    ),
  );
  return chart;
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
  return [table(rows, ["class", ...metrics, "support"]), html("p", { class: "quiet" }, baseline)];
}
