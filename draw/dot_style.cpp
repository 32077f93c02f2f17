#include <dagweft/draw/dot_style.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dagweft {
namespace {

using Look = Diagram::Look;
using ArrowKind = Diagram::Arrow::Kind;

/// Verdana has the same letter widths, so an SVG keeps its layout where DejaVu is missing.
// One name, since a Graphviz without Pango looks up the widths of letters by it.
constexpr std::string_view font = R"(fontname="DejaVu Sans")";
constexpr std::string_view table_tag = R"(<table border="0" cellspacing="0" cellpadding="0">)";
constexpr std::string_view ink = "#1b2230";
constexpr std::string_view quiet_ink = "#3a4250";
constexpr std::string_view line_ink = "#5f6978";
constexpr std::string_view frame_ink = "#4a5694";
constexpr std::string_view gradient_ink = "#d55e00";
constexpr std::string_view removal_ink = "#c4301c";
constexpr std::string_view fault_ink = "red";

struct BoxStyle {
  std::string_view shape;
  std::string_view fill;
  std::string_view outline;
  bool rounded = false;
};

/// Tints of the Okabe-Ito colours, which colour-blind readers can tell apart. In greyscale, the
/// outlines and the darkness of the tints still differ.
BoxStyle style_of(Look look) {
  switch (look) {
    case Look::terminal: return {"ellipse", "#f0f2f5", line_ink};
    case Look::parameter: return {"cylinder", "#c2e1f6", "#0072b2"};
    case Look::constant: return {"cylinder", "#f0f2f5", line_ink};
    case Look::layer: return {"box", "#c2e1f6", "#0072b2"};
    case Look::normalization: return {"box", "#bfe7db", "#00795a", true};
    case Look::function: return {"box", "#fdf8d2", "#a09312", true};
    case Look::merge: return {"octagon", "#fadfa8", "#b57d00"};
    case Look::rearrangement: return {"box", "#ffffff", "#8b94a3"};
    case Look::loss: return {"hexagon", "#f0d3e3", "#a34e7d"};
    case Look::block: return {"box3d", "#dde1f4", frame_ink};
    case Look::message: return {"note", "#fff1f0", fault_ink};
    case Look::forward: return {.fill = "#ffffff", .outline = "#0072b2"};
    case Look::backward: return {.fill = "#fdeee3", .outline = "#b34f00"};
    case Look::update: return {.fill = "#e6f5f0", .outline = "#00795a"};
    case Look::reorder: return {.fill = "#fbf3b5", .outline = "#6b6200"};
  }
  return {};
}

/// The box keeps its shape. What is the same recedes, so that the changes stand out.
BoxStyle style_of(const Diagram::Box& box) {
  constexpr std::array<std::array<std::string_view, 2>, 4> colours = {{{"#ffffff", "#b4bac4"},
                                                                       {"#bfe7db", "#00795a"},
                                                                       {"#fadfa8", "#b57d00"},
                                                                       {"#fbdcd5", removal_ink}}};
  BoxStyle style = style_of(box.look);
  if (!box.change) return style;
  const auto [fill, outline] = colours.at(static_cast<size_t>(*box.change));
  return {style.shape, fill, outline, style.rounded};
}

bool is_marked(const Diagram::Box& box) { return box.change && box.change != Change::same; }

/// From white through yellow to an orange on which black text still reads.
std::string heat_colour(double heat) {
  constexpr std::array<std::array<double, 3>, 3> stops = {
      {{255, 255, 255}, {253, 212, 128}, {246, 150, 92}}};
  const size_t low = heat < 0.5 ? 0 : 1;
  std::string colour = "#";
  for (size_t channel = 0; channel < 3; ++channel) {
    const double value = std::lerp(stops[low][channel], stops[low + 1][channel],
                                   2 * heat - static_cast<double>(low));
    colour += fmt::format("{:02x}", std::lround(value));
  }
  return colour;
}

bool is_control(char letter) {
  return static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
}

/// Escapes text for a Graphviz HTML label, so that it shows as typed.
std::string label_text(std::string_view text) {
  static const std::map<char, std::string_view> escapes = {{'&', "&amp;"}, {'<', "&lt;"},
                                                           {'>', "&gt;"},  {'"', "&quot;"},
                                                           {'\\', "\\\\"}, {'\n', "<br/>"}};
  std::string escaped;
  for (size_t place = 0; place < text.size(); ++place) {
    const char letter = text[place];
    if (const auto found = escapes.find(letter); found != escapes.end()) {
      escaped += found->second;
    } else if (is_control(letter)) {
      // XML cannot hold control characters, so show their symbols from Unicode's Control Pictures.
      escaped += fmt::format("&#{};", letter == '\x7f' ? 0x2421 : 0x2400 + letter);
    } else if (letter == ']' && (place + 1 == text.size() || text[place + 1] == '\n')) {
      // Graphviz drops a `]` that comes just before a tag.
      escaped += "&#93;";
    } else {
      escaped += letter;
    }
  }
  // Graphviz refuses a tag with nothing in it.
  return escaped.empty() ? " " : escaped;
}

std::string small_text(std::string_view text, std::string_view colour = quiet_ink) {
  return fmt::format(R"(<font point-size="8" color="{}">{}</font>)", colour, label_text(text));
}

/// In a table, since Graphviz leaves no room between lines whose fonts differ.
std::string stacked(const std::vector<std::string>& texts, std::string_view cell_attributes = "") {
  std::string label(table_tag);
  for (const std::string& text : texts) {
    label += fmt::format("<tr><td{}>{}</td></tr>", cell_attributes, text);
  }
  return label + "</table>";
}

std::string small_lines(const std::vector<std::string>& lines) {
  return small_text(fmt::format("{}", fmt::join(lines, "\n")));
}

std::string heading_label(const Diagram::Box& box) {
  constexpr size_t most_on_one_line = 26;
  const std::string sign = is_marked(box) ? fmt::format("{} ", sign_of(*box.change)) : "";
  std::vector<std::string> texts = {box.look == Look::message
                                        ? small_text(box.title, "#a00000")
                                        : "<b>" + label_text(sign + box.title) + "</b>"};
  // Shapes that taper would grow much wider around one long line.
  const bool is_oblong = style_of(box.look).shape.starts_with("box") || !box.rows.empty();
  std::vector<std::string> lines = box.lines;
  if (!box.subtitle.empty() && !is_oblong) {
    lines.insert(lines.begin(), box.subtitle);
  } else if (!box.subtitle.empty()) {
    const bool fits = box.title.size() + box.subtitle.size() <= most_on_one_line;
    (fits ? texts[0] += "  " : texts.emplace_back()) += label_text(box.subtitle);
  }
  if (!lines.empty()) texts.push_back(small_lines(lines));
  return texts.size() == 1 ? texts[0] : stacked(texts);
}

std::string table_label(const Diagram::Box& box, std::string_view fill) {
  // In points. Columns seldom need more, so the boxes of a picture are alike.
  constexpr std::array least_widths = {48, 136, 118, 58};
  std::string label =
      fmt::format(R"({}<tr><td colspan="{}" cellpadding="4" bgcolor="{}">{}</td></tr>)", table_tag,
                  box.rows[0].cells.size(), fill, heading_label(box));
  for (const Diagram::Row& row : box.rows) {
    const BoxStyle style = style_of(row.look);
    const std::array colours = {style.outline, ink, quiet_ink, quiet_ink};
    label += "\n    <tr>";
    for (size_t column = 0; column < row.cells.size(); ++column) {
      label += fmt::format(
          R"(<td align="left" balign="left" valign="top" cellpadding="2" width="{}" bgcolor="{}">{}</td>)",
          least_widths.at(column), style.fill, small_text(row.cells[column], colours.at(column)));
    }
    label += "</tr>";
  }
  return label + "</table>";
}

std::string_view edge_settings(const Diagram& diagram, const Routes& routes) {
  if (routes.is_tangled)
    return "splines=line, outputorder=edgesfirst, mclimit=0.1, nslimit=1, ranksep=0.24";
  // Use straight segments, since a spline around a long run of boxes would swing out of its frame.
  const auto is_table = [](const Diagram::Box& box) { return !box.rows.empty(); };
  const bool is_long = diagram.left_to_right || std::ranges::any_of(diagram.boxes, is_table);
  return is_long ? "splines=polyline, ranksep=0.24" : "ranksep=0.14";
}

std::string kind_attributes(const Routes::Leg& leg) {
  switch (leg.kind) {
    case ArrowKind::data: return "";
    case ArrowKind::loop: return "constraint=false, tailport=w, headport=w";
    case ArrowKind::gradient:
      return fmt::format(R"(color="{}:{}"{})", line_ink, gradient_ink,
                         leg.from.is_gate ? "" : ", dir=both");
    case ArrowKind::fused: return R"(color="#0072b2", penwidth=3, arrowsize=0.4)";
    case ArrowKind::control: return "style=dashed, arrowhead=empty";
    case ArrowKind::removed: return fmt::format(R"(style=dashed, color="{}")", removal_ink);
    case ArrowKind::sharing:
      return R"(style=dotted, dir=none, color="#0072b2", penwidth=1.5, constraint=false)";
    case ArrowKind::remark: return "style=dotted, dir=none";
  }
  return "";
}

}  // namespace

std::string dot_id(std::string_view text) {
  std::string id = "\"";
  for (const char letter : text) {
    // Graphviz copies an id into the SVG unescaped, where `&name;` would be read as an entity.
    if (is_control(letter) || letter == '&') {
      id += fmt::format("\\x{:02x}", static_cast<int>(letter));
    } else {
      if (letter == '"' || letter == '\\') id += '\\';
      id += letter;
    }
  }
  return id + '"';
}

std::vector<std::string> default_attributes(const Diagram& diagram, const Routes& routes) {
  return {
      fmt::format("graph [rankdir={}, {}, nodesep=0.25, pad=0.15, {}];",
                  diagram.left_to_right ? "LR" : "TB", edge_settings(diagram, routes), font),
      fmt::format(
          R"(node [{}, fontsize=10, fontcolor="{}", height=0.28, margin="0.12,0.045", penwidth=0.8];)",
          font, ink),
      fmt::format(
          R"(edge [{}, fontsize=8, fontcolor="{}", color="{}", arrowsize=0.55, penwidth=0.9];)",
          font, line_ink, line_ink)};
}

std::string box_attributes(const Diagram::Box& box, bool left_to_right) {
  const BoxStyle style = style_of(box);
  std::string fill(box.frozen && !box.change ? "#e3e5e9" : style.fill);
  if (box.heat) fill = heat_colour(*box.heat);
  const std::string outline = fmt::format(R"(color="{}"{})", box.faulty ? fault_ink : style.outline,
                                          box.faulty || is_marked(box) ? ", penwidth=2" : "");
  if (!box.rows.empty()) {
    return fmt::format("label=<{}>, shape=box, margin=0.005, {}{}", table_label(box, fill), outline,
                       box.frozen ? ", style=dashed" : "");
  }
  // Boxes of one width make a tidy stack. Other shapes leave room enough around their text.
  std::string size = ", margin=0.02";
  if (style.shape.starts_with("box")) size = left_to_right ? "" : ", width=1.9";
  if (style.shape == "box3d") size += R"(, margin="0.16,0.09")";
  if (style.shape == "note" || style.shape == "cylinder") size = "";
  return fmt::format(R"(label=<{}>, shape={}, style="filled{}{}", fillcolor="{}", {}{})",
                     heading_label(box), style.shape, style.rounded ? ",rounded" : "",
                     box.frozen || box.change == Change::removed ? ",dashed" : "", fill, outline,
                     size);
}

std::string frame_attributes(const Diagram::Group& group, size_t depth) {
  return fmt::format(
      R"(margin=11, style="rounded,filled{}", fillcolor="{}", color="{}", penwidth={})",
      group.frozen ? ",dashed" : "", depth % 2 == 1 ? "#f6f7fc" : "#eceef8",
      group.copies > 1 ? frame_ink : "#a9b0d3", group.copies > 1 ? 1.4 : 0.8);
}

std::string frame_caption_attributes(const Diagram::Group& group) {
  const std::string count = group.copies > 1 ? fmt::format(" × {}", group.copies) : "";
  std::vector<std::string> texts = {fmt::format("<b>{}{}</b>", label_text(group.title), count)};
  if (!group.lines.empty()) texts.push_back(small_lines(group.lines));
  return fmt::format(R"(label=<{}>, shape=plain, fontcolor="{}")",
                     stacked(texts, R"( align="left" balign="left" width="62")"), frame_ink);
}

std::string gate_attributes(const Routes::Gate& gate) {
  return fmt::format(R"(shape=point, width={0}, height={0}, color="{1}")",
                     gate.branches > 1 ? 0.055 : 0.01, line_ink);
}

std::string leg_attributes(const Routes::Leg& leg) {
  std::vector<std::string> attributes;
  if (!leg.label.empty())
    attributes.push_back("label=<" + label_text("  " + leg.label + " ") + ">");
  if (std::string kind = kind_attributes(leg); !kind.empty()) attributes.push_back(std::move(kind));
  if (leg.to.is_gate) attributes.emplace_back("arrowhead=none");
  if (leg.weight > 1) attributes.push_back(fmt::format("weight={}", leg.weight));
  if (leg.faulty)
    attributes.push_back(fmt::format("color={0}, fontcolor={0}, penwidth=1.8", fault_ink));
  return fmt::format("{}", fmt::join(attributes, ", "));
}

std::string caption_attribute(std::string_view caption) {
  return fmt::format("label=<{}>", small_text(fmt::format(" \n{}", caption)));
}

}  // namespace dagweft
