// The trials of the sweep that a run was the best of.

const trialColours = { completed: "var(--series-0)", stopped: "var(--series-1)" };

function trialTable({ metric, varied, trials }) {
  const rows = trials.map(({ name, state, score, epochs, values, failure }, place) => [
    place === 0 ? `${name} (best)` : name,
    html("span", { class: `state ${state}`, title: failure ?? "" }, state),
    figure(score),
    score == null ? "–" : count(epochs),
    ...varied.map((_, index) => shortened(values[index] ?? "as written", 40)),
  ]);
  const header = ["trial", "state", metric, "epochs", ...varied.map(({ path }) => path)];
  const caveat = `Being chosen on the validation rows flatters the best one's ${metric}. Measure it on a test split or on new data. A stopped trial shows its best figure so far.`;
  return html("div", { class: "card" }, table(rows, header), remark(caveat));
}

/** A list's values stand evenly apart, in their order. */
function settingAxis({ listed, log }, values) {
  if (listed.length === 0) return { ...axis(values.map(Number), 52, 348, { log }), place: Number };
  const ticks = [-0.5, ...listed.keys(), listed.length - 0.5];
  const text = (tick) => shortened(listed[tick] ?? "", Math.max(3, Math.floor(48 / listed.length)));
  return { ...axis([], 52, 348, { ticks, text }), place: (value) => listed.indexOf(value) };
}

function settingCard({ metric, trials }, setting, index) {
  const shown = trials.filter(({ score, values }) => score != null && values.length > 0);
  if (shown.length < 2) return null;
  const values = shown.map((trial) => trial.values[index]);
  const scores = shown.map(({ score }) => score);
  const [low, high] = extent(scores);
  const x = settingAxis(setting, values);
  const y = axis(scores, 188, 8, { log: low > 0 && high / low > 10 });
  const chart = chartFrame(x, y, `${metric} by ${setting.path}`, { yTitle: metric });
  const dots = shown.map((trial, at) => {
    const isBest = trial === trials[0];
    const story = `${trial.name}: ${values[at]}, ${metric} ${figure(trial.score)}`;
    const colour = isBest ? "var(--series-2)" : trialColours[trial.state];
    return dot(x.at(x.place(values[at])), y.at(trial.score), isBest ? 5 : 3.2, colour, story);
  });
  chart.append(...dots.toReversed());
  const keys = Object.entries({ best: "var(--series-2)", ...trialColours })
    .filter(([name]) => name === "best" || shown.some(({ state }) => state === name))
    .map(([name, colour]) => ({ name, colour, kind: "dot" }));
  return card(setting.path, "", chart, legend(keys));
}

function sweepSections(sweep) {
  if (!sweep) return [];
  const cards = sweep.varied.map((setting, index) => settingCard(sweep, setting, index));
  return [
    section(`The sweep's ${count(sweep.trials.length)} trials`, "runs", [trialTable(sweep)]),
    section("Varied settings", "grid", cards.filter(Boolean)),
  ];
}
