// The page of one run, or of several side by side.

const runs = data.runs.map((run, index) => ({
  ...run,
  colour: `var(--series-${index % 6})`,
  last: run.records.at(-1),
  kept:
    run.sections?.validation?.kept ??
    run.records.find((record) => record.epoch === run.best_epoch) ??
    run.records.at(-1),
  settings: new Map(flattened(run.model.settings)),
}));
const compares = runs.length > 1;

/** The loss, and then the metrics of any run. */
const measures = [...new Set(runs.flatMap((run) => Object.keys(run.last ?? {})))].filter(
  (key) => !["epoch", "step", "lr"].includes(key) && !key.startsWith("val_"),
);

/** A value of the model file, as it would be typed after `--set`. */
function setting(value) {
  if (Array.isArray(value)) return `[${value.map(setting).join(", ")}]`;
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** [path, text] for each value within the object. */
function flattened(object, prefix = "") {
  return Object.entries(object).flatMap(([key, value]) => {
    if (value === null) return [];
    const nests = typeof value === "object" && !Array.isArray(value);
    return nests ? flattened(value, `${prefix}${key}.`) : [[prefix + key, setting(value)]];
  });
}

function stateBadge({ state }) {
  return state ? html("span", { class: `state ${state}` }, state.replace("_", " ")) : null;
}

function heading() {
  if (compares) return html("header", {}, html("h1", {}, `${runs.length} runs compared`));
  const [{ name, model, last, state, sections }] = runs;
  const facts = [
    model.name !== name && model.name,
    `${count(model.parameters)} parameters`,
    last ? `epoch ${count(last.epoch)}, step ${count(last.step)}` : "no epoch has ended",
    state === "training" && `as of ${new Date(data.written * 1000).toLocaleString()}`,
  ];
  return html(
    "header",
    {},
    html("h1", {}, name, stateBadge(runs[0])),
    model.description && html("p", {}, model.description),
    html("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    sections?.validation?.remark && remark(sections.validation.remark),
  );
}

/** What the assessment says of the head that a record's key is of. */
function headFact({ assessment }, key, fact) {
  const metric = key.split(".").at(-1);
  const isIts = ({ name }) => key === metric || key === `${name}.${metric}`;
  return (assessment?.heads ?? [])
    .filter(isIts)
    .map(fact)
    .find((value) => value != null);
}

/** Only if it is of the same rows as the run's own figure. */
function baselineOf(run, key) {
  if (run.assessment?.rows !== run.assessment?.split_rows) return null;
  return headFact(run, key, (head) => head.baseline?.[key.split(".").at(-1)]);
}

/** The metric's key, and the class that it is of or the units that it is in. */
function metricTitle(run, key) {
  const metric = key.split(".").at(-1);
  const fact = (name) => headFact(run, key, (head) => head[name]);
  if (["precision", "recall", "f1", "pr_auc"].includes(metric) && fact("positive_class") != null) {
    return `${key} of ${fact("positive_class")}`;
  }
  return ["mae", "rmse"].includes(metric) && fact("units") ? `${key} (${fact("units")})` : key;
}

function resultTiles(run) {
  const { kept, best_epoch: best } = run;
  const tile = (key) => {
    const held = kept[`val_${key}`];
    const split = held == null ? "training" : (run.assessment?.split ?? "validation");
    const baseline = baselineOf(run, key);
    return html(
      "div",
      { class: "card" },
      html("p", { class: "quiet" }, `${split} ${metricTitle(run, key)}`),
      html("strong", {}, figure(held ?? kept[key])),
      held != null && html("p", { class: "quiet" }, `${figure(kept[key])} in training`),
      baseline != null && remark(`${figure(baseline)} for the baseline`),
    );
  };
  const title = best ? `Results of epoch ${count(best)}, which early stopping keeps` : "Results";
  return section(title, "tiles", measures.map(tile));
}

function resultTable() {
  const keys = measures
    .flatMap((key) => [key, `val_${key}`])
    .filter((key) => runs.some((run) => run.kept?.[key] != null));
  // The curves of folds end with the shortest, and the others may have kept later epochs.
  const epochs = ({ kept, last }) =>
    kept === last || kept.epoch > last.epoch
      ? count(kept?.epoch ?? 0)
      : `${count(kept.epoch)} of ${count(last.epoch)}`;
  const rows = runs.map((run) => [
    legendKey(run),
    stateBadge(run),
    count(run.model.parameters),
    epochs(run),
    ...keys.map((key) => figure(run.kept?.[key])),
  ]);
  const results = table(rows, ["run", "state", "parameters", "epoch", ...keys]);
  return section("Results", "runs", [html("div", { class: "card" }, results)]);
}

/** One run's splits differ in colour. Among several, runs do, and training is dotted. */
function seriesOf(run, key) {
  const points = (name) =>
    run.records.filter((record) => name in record).map((record) => [record.epoch, record[name]]);
  const [training, validation] = [points(key), points(`val_${key}`)];
  const both = validation.length > 0;
  const { name, colour } = run;
  const series = compares
    ? [
        { name: !both && name, colour, points: training, dashed: both },
        { name, colour, points: validation },
      ]
    : [
        { name: key === "lr" ? key : "training", colour, points: training },
        { name: "validation", colour: "var(--series-1)", points: validation },
      ];
  return series.filter((one) => one.points.length > 0);
}

function curveCard(key) {
  const series = runs.flatMap((run) => seriesOf(run, key));
  if (series.length === 0) return [];
  const titles = new Set(runs.map((run) => metricTitle(run, key)));
  const title = key === "lr" ? "learning rate" : [...titles].join(", ");
  const [low, high] = extent(series.flatMap((one) => one.points.map(([, value]) => value)));
  const holder = html("div");
  const toggle = html("button", { class: "toggle", title: "Logarithmic scale" }, "log");
  const draw = (log) => {
    toggle.setAttribute("aria-pressed", log);
    toggle.onclick = () => draw(!log);
    const marked = compares ? 0 : runs[0].best_epoch;
    holder.replaceChildren(...lineChart(title, series, { log, marked }));
  };
  draw(key === "loss" && low > 0 && high / low > 100);
  const note = series.some((one) => one.dashed) ? "validation, with training dotted " : "";
  return card(title, [note, low > 0 && high / low > 3 && toggle], holder);
}

function settingsCards(paths, shown) {
  const rows = paths.map((path) => [
    path,
    ...shown.map((run) => shortened(run.settings.get(path) ?? "–", 200)),
  ]);
  const header = shown.length > 1 ? ["", ...shown.map((run) => legendKey(run))] : null;
  return rows.length > 0 ? [html("div", { class: "card settings" }, table(rows, header))] : [];
}

function isCommon(key) {
  return runs.every((run) => run.settings.get(key) === runs[0].settings.get(key));
}

function graphCards() {
  return [...Map.groupBy(runs, (run) => run.picture)].map(([index, users]) =>
    html(
      "div",
      { class: "card" },
      users.length < runs.length &&
        html(
          "div",
          { class: "legend" },
          users.map((run) => legendKey(run)),
        ),
      index === null
        ? html("p", { class: "quiet" }, "Graphviz's dot was missing, or could not draw it.")
        : html("div", { class: "drawing" }, picture(index)),
    ),
  );
}

const paths = [...new Set(runs.flatMap((run) => [...run.settings.keys()]))];
const differing = paths.filter((path) => !isCommon(path));
const curves = [...measures, "lr"].flatMap(curveCard);
filled(document.querySelector("main"), {}, [
  heading(),
  compares ? resultTable() : resultTiles(runs[0]),
  sweepSections(runs[0].sections.sweep),
  html(
    "div",
    { class: "columns" },
    html(
      "div",
      {},
      section("Training", "grid", curves),
      section("Settings that differ", "stack", settingsCards(differing, runs)),
      sectionsOf(runs),
      section(
        compares ? "Common settings" : "Settings",
        "stack",
        settingsCards(paths.filter(isCommon), [runs[0]]),
      ),
    ),
    section("Graph", "stack", graphCards()),
  ),
]);

// A run that was killed stays "training" for ever, so an old page stops looking for news.
const day = 24 * 60 * 60;
if (!compares && runs[0].state === "training" && Date.now() / 1000 - data.written < day) {
  setTimeout(() => location.reload(), 10_000);
}
