// The page of a model: a picture of each level, and the facts of each item.

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <dagweft/draw/captions.hpp>
#include <dagweft/draw/graphviz.hpp>
#include <dagweft/draw/pages/web_page.hpp>
#include <dagweft/draw/scene.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

/// Ids are relative to the root, so equal blocks give equal DOT text.
std::string level_dot(const Scene& scene, size_t root, const DrawOptions& options) {
  auto [diagram, box_items, group_items] = picture_of(scene, root, options);
  for (size_t box = 0; box < box_items.size(); ++box) {
    diagram.boxes[box].id = fmt::format("item:{}", box_items[box] - root);
  }
  for (size_t group = 0; group < group_items.size(); ++group) {
    diagram.groups[group].id = fmt::format("item:{}", group_items[group] - root);
  }
  diagram.caption.clear();
  return to_dot(diagram);
}

/// Caches where each file's lines start, since counting them again for each node would take
/// quadratic time.
class SourceQuoter {
 public:
  Json operator()(const Span& span) {
    constexpr size_t most_bytes = 400;
    if (!span) return {};
    const Source& source = *span.source;
    const auto [entry, is_new] = line_ends_.try_emplace(&source);
    std::vector<size_t>& ends = entry->second;
    for (size_t place = 0; is_new && place < source.text.size(); ++place) {
      if (source.text[place] == '\n') ends.push_back(place);
    }
    const int64_t line =
        source.first_line + (std::ranges::lower_bound(ends, span.begin) - ends.begin());
    size_t end = std::min<size_t>({span.end, span.begin + most_bytes, source.text.size()});
    while (!starts_character(source.text[end])) --end;
    const size_t begin = std::min<size_t>(span.begin, end);
    const std::string file = std::filesystem::path(source.name).filename();
    return Object{{"place", line > 0 ? fmt::format("{}:{}", file, line) : file},
                  {"text", source.text.substr(begin, end - begin) + (end < span.end ? "…" : "")}};
  }

 private:
  std::map<const Source*, std::vector<size_t>> line_ends_;
};

/// Each is its name, its value, and whether that is the default.
Json::List attribute_facts(const LayerInstance& part) {
  Json::List facts;
  for (const Object& values : {number_inputs(part), part.attributes}) {
    for (const Member& one : values) {
      facts.emplace_back(Json::List{one.key, value_caption(one.value), is_default(part, one)});
    }
  }
  return facts;
}

void add_part_facts(Object& facts, const Scene& scene, const LayerInstance& part) {
  const Graph& graph = scene.network.graph;
  Json::List inputs;
  for (const LayerInstance::Link& link : part.inputs) {
    inputs.emplace_back(Json::List{scene.items.item_of(link.part), scene.link_caption(link)});
  }
  Json::List outputs;
  int64_t output_bytes = 0;
  for (const Value output : part.outputs) {
    outputs.emplace_back(to_string(graph.type(output)));
    output_bytes += graph.type(output).bytes();
  }
  Json::List weights;
  int64_t weight_bytes = 0;
  for (const Value variable : part.variables) {
    weights.emplace_back(
        Json::List{graph.producer(variable).name(), to_string(graph.type(variable))});
    weight_bytes += graph.type(variable).bytes();
  }
  facts.set("attributes", attribute_facts(part));
  facts.set("inputs", std::move(inputs));
  facts.set("outputs", std::move(outputs));
  facts.set("weights", std::move(weights));
  facts.set("output_bytes", output_bytes);
  facts.set("weight_bytes", weight_bytes);
  if (part.frozen) facts.set("frozen", true);
}

Object item_facts(const Scene& scene, size_t index, SourceQuoter& quote) {
  const Item& item = scene.items[index];
  Object facts = {{"path", item.path},
                  {"title", item.title},
                  {"op", scene.op_caption(index)},
                  {"parent", item.parent},
                  {"end", item.end},
                  {"nodes", item.nodes},
                  {"parameters", item.parameters},
                  {"flops", item.flops}};
  if (scene.overlay.seconds > 0) facts.set("seconds", scene.seconds(index));
  if (!item.part) return facts;
  add_part_facts(facts, scene, *item.part);
  if (scene.shares_weights(index)) facts.set("shares", scene.items.item_of(*item.part->shares));
  facts.set("source", quote(item.part->origin->span));
  return facts;
}

Json::List fault_facts(const Scene& scene) {
  Json::List facts;
  for (const Fault& fault : scene.faults) {
    facts.emplace_back(Object{{"item", fault.part ? scene.items.item_of(*fault.part) : 0},
                              {"message", fault.diagnostic->message}});
  }
  return facts;
}

}  // namespace

std::string model_page(const Network& network, const DrawOptions& options, const Overlay& overlay) {
  if (network.parts.size() > max_parts_on_page) {
    throw Error(
        Code::drawing,
        fmt::format("the model has {}, and a page holds at most {}",
                    count_caption(std::ssize(network.parts), "node"),
                    fmt::group_digits(max_parts_on_page)),
        {}, fmt::format("draw it as SVG, where {} opens what you want to see", vocabulary().focus));
  }
  const Scene scene(network, overlay);
  SourceQuoter quote;
  Json::List items;
  std::map<std::string, size_t> levels;
  std::vector<std::string> graphs;
  for (size_t index = 0; index < scene.items.size(); ++index) {
    Object facts = item_facts(scene, index, quote);
    if (scene.items[index].kind != BranchKind::leaf) {
      const DrawOptions inner{.left_to_right = options.left_to_right};
      const auto [level, is_new] =
          levels.try_emplace(level_dot(scene, index, index == 0 ? options : inner), levels.size());
      if (is_new) graphs.push_back(level->first);
      facts.set("picture", level->second);
    }
    items.emplace_back(std::move(facts));
  }
  Object sizes;
  for (const auto& [name, size] : network.sizes) sizes.set(name, size);
  WebPage page{.title = scene.items[0].title,
               .assets = {"model.html", "model.css", "viewport.js", "details.js", "model.js"},
               .data = Object{{"caption", overlay.caption},
                              {"revision", options.revision},
                              {"sizes", std::move(sizes)},
                              {"faults", fault_facts(scene)},
                              {"items", std::move(items)}},
               .pictures = render_svg_elements(graphs),
               .loads_scripts = options.revision > 0};
  if (page.loads_scripts) page.assets.emplace_back("watch.js");
  return to_html(page);
}

std::string page_news(int64_t revision, const std::string& fault) {
  const Json event = Object{{"detail", Object{{"revision", revision}, {"fault", fault}}}};
  return fmt::format("dispatchEvent(new CustomEvent(\"news\", {}));\n", to_string(event));
}

}  // namespace dagweft
