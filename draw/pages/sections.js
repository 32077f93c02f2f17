// The boxes that a report is made of.

function card(title, aside, ...contents) {
  const header = html("header", {}, html("h3", {}, title), html("span", { class: "quiet" }, aside));
  return html("div", { class: "card" }, header, ...contents);
}

function remark(text) {
  return html("p", { class: "quiet" }, text);
}

function section(title, kind, cards) {
  if (cards.length === 0) return null;
  return html("section", {}, html("h2", {}, title), html("div", { class: kind }, cards));
}

const addedSections = [];

/**
 * Adds a section after the curves. `cardsOf` gets each run, and returns its cards or none. Their
 * `kind` is "grid" for small ones side by side, or "stack" for wide ones.
 */
function addSection(title, cardsOf, kind = "grid") {
  addedSections.push({ title, cardsOf, kind });
}

/** Among several runs, each card's title starts with its run's name. */
function sectionsOf(runs) {
  return addedSections.map(({ title, cardsOf, kind }) => {
    const cards = runs.flatMap((run) => {
      const own = cardsOf(run).filter(Boolean);
      if (runs.length > 1) for (const one of own) one.querySelector("h3")?.prepend(`${run.name}: `);
      return own;
    });
    return section(title, kind, cards);
  });
}
