// What both pages use. A page's scripts are joined into one module, with this one first.

const data = JSON.parse(document.getElementById("data").textContent);

/** Texts among the children stay text. Children that are null or false are left out. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** A copy of one of Graphviz's drawings, with its ids as `data-id` in place of tooltips. */
function picture(index) {
  const drawing = document.querySelectorAll(".picture")[index].content.firstChild.cloneNode(true);
  for (const title of drawing.querySelectorAll("title")) {
    title.parentNode.dataset.id = title.textContent;
    title.remove();
  }
  return drawing;
}

/** Each row is a heading and its cells. */
function table(rows, header) {
  const line = ([heading, ...cells]) =>
    html(
      "tr",
      {},
      html("th", {}, heading),
      cells.map((cell) => html("td", {}, cell)),
    );
  return html(
    "table",
    {},
    header &&
      html(
        "thead",
        {},
        html(
          "tr",
          {},
          header.map((cell) => html("th", {}, cell)),
        ),
      ),
    html("tbody", {}, rows.map(line)),
  );
}

function count(number) {
  return Number(number).toLocaleString("en");
}
