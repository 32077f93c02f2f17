// How the held-out figures vary among the folds, and between new ids and known ones.

/** A column for each of the named sets of figures, and a line for each figure of the first. */
function figureTable(sets) {
  const keys = Object.keys(sets[0][1]);
  const cell = (figures, key) => {
    if (!(key in figures)) return "";
    return key === "rows" ? count(figures[key]) : figure(figures[key]);
  };
  const rows = keys.map((key) => [key, ...sets.map(([, figures]) => cell(figures, key))]);
  return table(rows, ["", ...sets.map(([name]) => name)]);
}

function foldsCard({ folds, fold_std: deviations }) {
  const sets = folds.map((figures, index) => [`fold ${index + 1}`, figures]);
  return card(
    "folds",
    "each by the model that held it out",
    figureTable([...sets, ["deviation", deviations]]),
  );
}

function idsCard({ id_column: column, new_ids: unseen, known_ids: seen }) {
  const sets = [
    ["new", unseen],
    ["known", seen],
  ].filter(([, figures]) => figures);
  return card(`by ${column}`, "as training has seen its value or not", figureTable(sets));
}

addSection(
  "Validation",
  ({ sections }) => {
    const found = sections?.validation ?? {};
    return [found.folds && foldsCard(found), found.id_column && idsCard(found)];
  },
  "stack",
);
