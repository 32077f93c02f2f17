// Follows `draw --watch`. A page that was opened from a file may not fetch another, but it may run
// a script. So the program keeps its news in a script beside the page.

const notice = html("pre", { id: "notice", role: "alert" });
document.querySelector("main").append(notice);

function tell(text, kind) {
  // Writing the same text again would drop what the reader has selected of it.
  if (notice.textContent !== text) notice.textContent = text;
  notice.className = kind;
}

const pathOf = (shape) => items[shape.dataset.item].path;
const shapes = () => [...byId("view").querySelectorAll("[data-item]")];

/** By paths, since an edit changes the items' numbers. */
function currentPlace() {
  const trail = [];
  for (let index = level; index > 0; index = items[index].parent) trail.push(items[index].path);
  const distance = ([, offset]) => Math.hypot(...offset);
  return {
    trail,
    chosen: items[Number(location.hash.slice(1))]?.path,
    view: viewport.view,
    landmarks: shapes()
      .map((shape) => [pathOf(shape), viewport.offsetOf(shape)])
      .sort((a, b) => distance(a) - distance(b))
      .slice(0, 20),
    search: byId("search").value,
    scroll: byId("details").scrollTop,
  };
}

/** Opens the innermost block that is left, and keeps the box nearest to the middle where it was. */
function returnTo(place) {
  const find = (path, isLevel) =>
    items.findIndex((item) => item.path === path && "picture" in item === isLevel);
  const block = place.trail.map((path) => find(path, true)).find((index) => index > 0) ?? 0;
  const chosen = find(place.chosen, false);
  openLevel(block);
  history.replaceState(null, "", `#${shapeOf(chosen) ? chosen : block}`);
  follow();
  byId("search").value = place.search;
  search();
  byId("details").scrollTop = place.scroll;
  if (items[block].path !== (place.trail[0] ?? "")) return;
  viewport.view = place.view;
  const byPath = new Map(shapes().map((shape) => [pathOf(shape), shape]));
  const landmark = place.landmarks.find(([path]) => byPath.has(path));
  if (landmark) viewport.place(byPath.get(landmark[0]), landmark[1]);
}

function askForNews() {
  const script = html("script", { src: `${location.pathname}.js?${Date.now()}` });
  const askAgain = (milliseconds) => {
    script.remove();
    setTimeout(askForNews, milliseconds);
  };
  script.onload = () => askAgain(200);
  script.onerror = () => {
    tell("No longer following the model: dagweft draw --watch has ended.", "quiet");
    askAgain(1000);
  };
  document.head.append(script);
}

addEventListener("news", ({ detail }) => {
  tell(detail.fault, "fault");
  if (detail.revision <= data.revision) return;
  history.replaceState(currentPlace(), "");
  location.reload();
});
if (history.state) returnTo(history.state);
askForNews();
