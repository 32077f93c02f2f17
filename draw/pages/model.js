// Moves between a model's levels, and searches it. The address names the chosen item, so the
// browser's own history leads back.

const byId = (id) => document.getElementById(id);
const viewport = new Viewport(byId("view"), (target) => {
  location.hash = target.closest(".node[data-item]")?.dataset.item ?? level;
});
/** The item whose picture shows. */
let level;

function openLevel(index) {
  level = index;
  const drawing = picture(items[index].picture);
  for (const shape of drawing.querySelectorAll(".node[data-id]")) {
    const offset = /^(?:caption:)?item:(\d+)$/.exec(shape.dataset.id)?.[1];
    if (offset) shape.dataset.item = index + Number(offset);
  }
  viewport.show(drawing);
  const trail = [index];
  while (trail[0] > 0) trail.unshift(items[trail[0]].parent);
  byId("trail").replaceChildren(...trail.map((step) => linkTo(step, {}, items[step].title)));
  byId("back").disabled = index === 0;
}

function shapeOf(index) {
  return byId("view").querySelector(`[data-item="${index}"]`);
}

function follow() {
  const asked = Number(location.hash.slice(1));
  const index = asked in items ? asked : 0;
  const isLevel = items[index].picture !== undefined;
  if (isLevel ? level !== index : !shapeOf(index)) openLevel(isLevel ? index : items[index].parent);
  document.querySelector(".selected")?.classList.remove("selected");
  if (!isLevel) {
    shapeOf(index).classList.add("selected");
    viewport.reveal(shapeOf(index));
  }
  byId("details").replaceChildren();
  filled(byId("details"), {}, details(index));
}

function leaveLevel() {
  location.hash = items[level].parent;
}

/** Lists the items with every word in their path or op, and fades the boxes that hold none. */
function search() {
  const most = 50;
  const words = byId("search").value.toLowerCase().split(" ").filter(Boolean);
  const matches = ({ path, op }) =>
    words.every((word) => `${path} ${op}`.toLowerCase().includes(word));
  const found =
    words.length > 0 ? [...items.keys()].filter((index) => index > 0 && matches(items[index])) : [];
  const entry = (index, place) =>
    linkTo(index, { class: place === 0 ? "chosen" : "", onclick: endSearch }, [
      items[index].path,
      html("span", { class: "quiet" }, items[index].op),
    ]);
  const rest = found.length > most ? `and ${count(found.length - most)} more` : "Nothing matches.";
  byId("matches").replaceChildren(...found.slice(0, most).map(entry));
  if (words.length > 0 && (found.length === 0 || found.length > most)) {
    byId("matches").append(html("p", { class: "quiet" }, rest));
  }
  byId("view").classList.toggle("searching", words.length > 0);
  for (const shape of byId("view").querySelectorAll("[data-item]")) {
    const index = Number(shape.dataset.item);
    shape.classList.toggle("match", items.slice(index, items[index].end).some(matches));
  }
}

function endSearch() {
  byId("search").value = "";
  byId("search").blur();
  // A link that has left the page is not followed, so the list goes only afterwards.
  setTimeout(search);
}

function steerSearch(event) {
  const chosen = byId("matches").querySelector(".chosen");
  const next = { ArrowDown: chosen?.nextSibling, ArrowUp: chosen?.previousSibling }[event.key];
  if (event.key === "Enter") chosen?.click();
  if (event.key === "Escape") endSearch();
  if (!next?.href) return;
  event.preventDefault();
  chosen.classList.remove("chosen");
  next.classList.add("chosen");
  next.scrollIntoView({ block: "nearest" });
}

const shortcuts = {
  "/": () => byId("search").focus(),
  "+": () => viewport.zoom(1.3),
  "-": () => viewport.zoom(1 / 1.3),
  Backspace: leaveLevel,
};
addEventListener("keydown", (event) => {
  if (event.target === byId("search")) return steerSearch(event);
  if (event.ctrlKey || event.metaKey || !(event.key in shortcuts)) return;
  event.preventDefault();
  shortcuts[event.key]();
});
byId("zoom-in").onclick = shortcuts["+"];
byId("zoom-out").onclick = shortcuts["-"];
byId("fit").onclick = () => viewport.fit();
byId("back").onclick = leaveLevel;
byId("search").oninput = search;
addEventListener("hashchange", follow);
follow();
