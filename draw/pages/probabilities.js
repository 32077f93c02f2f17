// How good a classifier's probabilities are: precision against recall, and reliability.

function unitChart(name, titles) {
  const [x, y] = [axis([0, 1], 52, 348), axis([0, 1], 248, 8)];
  return { x, y, chart: chartFrame(x, y, name, titles) };
}

function precisionRecallChart({ precision_recall: points, figures, threshold, positive_class }) {
  const of = className(positive_class);
  const { x, y, chart } = unitChart("precision against recall", {
    xTitle: `recall of ${of}`,
    yTitle: `precision of ${of}`,
  });
  // Each precision holds back to the recall before it, so the area is the average precision.
  const steps = points.flatMap((point, at) => [[points[at - 1]?.[0] ?? 0, point[1]], point]);
  const guessed = points.at(-1)[1];
  const model = { name: "model", colour: "var(--series-0)", points: steps };
  const chance = {
    name: "guessing",
    colour: "var(--quiet)",
    dashed: true,
    points: [0, 1].map((recall) => [recall, guessed]),
  };
  const chosen = {
    name: Array.isArray(threshold) ? "thresholds" : `threshold ${Number(threshold.toPrecision(3))}`,
    colour: "var(--series-1)",
    kind: "dot",
  };
  const choosesSome = figures.recall > 0;
  chart.append(polyline(chance, x, y), polyline(model, x, y));
  if (choosesSome) {
    const story = `precision ${figure(figures.precision)}, recall ${figure(figures.recall)}`;
    chart.append(dot(x.at(figures.recall), y.at(figures.precision), 4, chosen.colour, story));
  }
  return [chart, legend([model, chance, choosesSome && chosen])];
}

/** A dot's area follows its rows, since a few rows say little. */
function reliabilityChart({ reliability: bins, positive_class }) {
  const of = positive_class == null ? null : className(positive_class);
  const { x, y, chart } = unitChart("reliability", {
    xTitle: `predicted probability of ${of ?? "the likeliest class"}`,
    yTitle: of == null ? "share that was right" : `share that was ${of}`,
  });
  const most = Math.max(...bins.map((bin) => bin.rows));
  const points = bins.map((bin) => [bin.probability, bin.share]);
  const model = { name: "model", colour: "var(--series-0)", points };
  const exact = {
    name: "true probabilities",
    colour: "var(--quiet)",
    dashed: true,
    points: [0, 1].map((end) => [end, end]),
  };
  const binDot = ({ rows, probability, share }) => {
    const story = `${count(rows)} rows at ${figure(probability)} on average: ${figure(share)}`;
    const radius = 2 + 5 * Math.sqrt(rows / most);
    return dot(x.at(probability), y.at(share), radius, model.colour, story);
  };
  chart.append(polyline(exact, x, y), polyline(model, x, y), ...bins.map(binDot));
  return [chart, legend([model, exact])];
}
