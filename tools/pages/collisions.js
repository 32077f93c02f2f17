// Evaluated in one of Graphviz's SVG files: a line for each text that something gets in the way of.
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  // A text's box has room above and below its letters.
  const inked = (text) => {
    const { x, y, width, height } = text.getBBox();
    const indent =
      text.textContent.startsWith("\u00a0") || text.textContent.startsWith(" ") ? 5 : 1;
    return {
      left: x + indent,
      right: x + width - 3,
      top: y + height / 4,
      bottom: y + height * 0.8,
    };
  };
  const holds = (box, { x, y }) => x > box.left && x < box.right && y > box.top && y < box.bottom;
  const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const pointsOn = (path) =>
    Array.from({ length: path.getTotalLength() / 3 }, (_, step) => path.getPointAtLength(3 * step));

  const texts = all("text").filter((text) => text.textContent.trim());
  const boxes = texts.map(inked);
  const lines = all(".edge path, .cluster path").flatMap(pointsOn);
  return texts.flatMap((text, index) => {
    const box = boxes[index];
    const outline = text
      .closest(".node")
      ?.querySelector(":is(polygon, path, ellipse):not([stroke=none])");
    const bounds = outline?.getBBox();
    const faults = {
      "struck through": lines.some((point) => holds(box, point)),
      covered: boxes.some((other) => other !== box && overlap(box, other)),
      clipped: bounds && (box.left < bounds.x || box.right > bounds.x + bounds.width),
    };
    return Object.keys(faults)
      .filter((fault) => faults[fault])
      .map((fault) => `${text.textContent} is ${fault}`);
  });
})();
