// How the held-out figures vary among the folds, and between new ids and known ones.

/** A line for each of the named sets of figures, and a column for each figure of the first. */
function figureTable(lines) {
  const keys = Object.keys(lines[0][1]);
  const cell = (figures, key) => {
    if (!(key in figures)) return "";
    return key === "rows" ? count(figures[key]) : figure(figures[key]);
  };
  const rows = lines.map(([name, figures]) => [name, ...keys.map((key) => cell(figures, key))]);
  return table(rows, ["", ...keys]);
}

function foldsCard({ folds, fold_std: deviations }) {
  const lines = folds.map((figures, index) => [`fold ${index + 1}`, figures]);
  return card(
    "folds",
    "each by the model that held it out",
    figureTable([...lines, ["standard deviation", deviations]]),
  );
}

function idsCard({ id_column: column, new_ids: unseen, known_ids: seen }) {
  const lines = [
    ["new", unseen],
    ["known", seen],
  ].filter(([, figures]) => figures);
  return card(`by ${column}`, "as training has seen its value or not", figureTable(lines));
}

addSection(
  "Validation",
  ({ sections }) => {
    const found = sections?.validation ?? {};
    return [found.folds && foldsCard(found), found.id_column && idsCard(found)];
  },
  "stack",
);
