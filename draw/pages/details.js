// The panel that tells all that is known of one item.

const { items } = data;

function inUnits(number, base, units) {
  const power = Math.min(
    Math.floor(Math.log(Math.max(number, 1)) / Math.log(base)),
    units.length - 1,
  );
  return `${Number((number / base ** power).toPrecision(3))} ${units[power]}`.trim();
}

/** The sum of a fact over the nodes in an item. */
function summed(index, fact) {
  const nodes = items.slice(index, items[index].end).filter((item) => item.picture === undefined);
  return nodes.reduce((sum, item) => sum + item[fact], 0);
}

function linkTo(index, attributes = {}, text = items[index].path) {
  return html("a", { href: `#${index}`, ...attributes }, text);
}

function costRows(index) {
  const { picture, nodes, parameters, frozen, shares, flops, seconds } = items[index];
  const bytes = (fact) => inUnits(summed(index, fact), 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
  const share = () => ((100 * seconds) / items[0].seconds).toFixed(1);
  return [
    picture !== undefined && ["nodes", count(nodes)],
    ["parameters", count(parameters) + (frozen ? ", frozen" : "")],
    shares !== undefined && ["uses the weights of", linkTo(shares)],
    ["FLOPs, forward", inUnits(flops, 1000, ["", "k", "M", "G", "T"])],
    ["memory of weights", bytes("weight_bytes")],
    ["memory of outputs", bytes("output_bytes")],
    seconds > 0 && [
      "time in a step",
      `${inUnits(seconds * 1e6, 1000, ["µs", "ms", "s"])} · ${share()}%`,
    ],
  ].filter(Boolean);
}

function details(index) {
  const item = items[index];
  const { attributes = [], inputs = [], outputs = [], weights = [], source } = item;
  const part = (title, rows) => (rows.length > 0 ? [html("h2", {}, title), table(rows)] : []);
  const faults = data.faults.filter((fault) => fault.item >= index && fault.item < item.end);
  const hints = [
    "Click a node for its details, or a block to open it. Drag or scroll to pan, and pinch or Ctrl-scroll to zoom.",
    data.caption,
  ];
  return [
    html("h1", {}, item.path || item.title),
    html("p", { class: "quiet" }, item.op),
    faults.map((fault) => linkTo(fault.item, { class: "fault" }, fault.message)),
    part(
      "Attributes",
      attributes.map(([name, value, usual]) => [
        name,
        html("span", { class: usual ? "quiet" : "" }, value),
      ]),
    ),
    part("Shapes", [
      ...inputs.map(([from, type]) => ["input", [type, html("br"), linkTo(from)]]),
      ...outputs.map((type, place) => [outputs.length > 1 ? `output ${place}` : "output", type]),
    ]),
    part(
      "Weights",
      weights.map(([name, type]) => [name.slice(item.path.length + 1) || item.title, type]),
    ),
    part(
      ["Cost", ...Object.entries(data.sizes).map((size) => size.join(" = "))].join(", "),
      costRows(index),
    ),
    source ? [html("h2", {}, source.place), source.text ? html("pre", {}, source.text) : null] : [],
    index === 0 ? hints.map((hint) => html("p", { class: "hint" }, hint)) : [],
  ];
}
