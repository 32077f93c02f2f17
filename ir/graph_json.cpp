#include <dagweft/ir/graph_json.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <dagweft/ir/array.hpp>
#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/passes/verify.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft {
namespace {

constexpr int64_t graph_version = 2;

Json value_ids(const std::vector<Value>& values) {
  Json::List ids;
  for (const Value value : values) ids.emplace_back(value.id);
  return ids;
}

Object array_object(const Array& array) {
  Object object = {{"shape", array.shape()}, {"dtype", to_string(array.dtype())}};
  object.set("values", elements_of(array));
  return object;
}

Object origin_object(const Origin& origin) {
  Object object = {{"path", origin.path}, {"op", origin.op}};
  if (!origin.segment.empty()) object.set("segment", origin.segment);
  if (!origin.span) return object;
  object.set("file", origin.span.source->name);
  object.set("line", position_of(*origin.span.source, origin.span.begin).line);
  return object;
}

Object node_object(const Graph& graph, const Node& node) {
  Json::List types;
  for (const Value output : node.outputs) types.emplace_back(to_string(graph.type(output)));
  Object object = {{"op", node.op->name},
                   {"inputs", value_ids(node.inputs)},
                   {"outputs", value_ids(node.outputs)},
                   {"types", std::move(types)},
                   {"phase", phase_names.at(static_cast<size_t>(node.provenance.phase))}};
  if (!node.attributes.empty()) object.set("attributes", node.attributes);
  if (!node.after.empty()) object.set("after", value_ids(node.after));
  if (node.data) object.set("data", array_object(*node.data));
  return object;
}

/// The lists of a graph's constraints, each under the key that stores it.
constexpr std::array constraint_lists = {std::pair{"constraints", &Constraints::met},
                                         std::pair{"guards", &Constraints::guards},
                                         std::pair{"assumed", &Constraints::assumed}};

Json constraint_list(const std::vector<Constraint>& constraints) {
  Json::List list;
  for (const auto& [left, relation, right, origin] : constraints) {
    const char* sign = relation == Constraint::Relation::equal ? "==" : ">=";
    list.emplace_back(Json::List{to_json(left), sign, to_json(right)});
  }
  return list;
}

Constraint read_constraint(const Json& json) {
  const std::string& sign = json.list().at(1).text();
  if (sign != "==" && sign != ">=") throw std::runtime_error("this relation is unknown");
  return {dim_from_json(json.list().at(0)),
          sign == "==" ? Constraint::Relation::equal : Constraint::Relation::at_least,
          dim_from_json(json.list().at(2))};
}

double stored_number(const Json& json) {
  return json == Json("nan") ? std::nan("") : with_infinity(json).number();
}

/// Version 1 listed every tap of a pooling or a resampling, where there is now a rule.
void upgrade_windows(Object& attributes) {
  Member* windows = attributes.find("windows");
  if (!windows) return;
  for (Json& table : windows->value.list()) {
    if (table.is_list()) table = Object{{"type", "listed"}, {"taps", table}};
  }
}

/// Version 1 wrote `f(time)` for most lengths that follow from a name, and kept no formula. Such a
/// graph holds for the stored size only, so these names become fixed lengths.
std::set<std::string> names_without_formulas(const Json& nodes) {
  std::set<std::string> names;
  for (const Json& node : nodes.list()) {
    for (const Json& type : node["types"].list()) {
      const std::string& text = type.text();
      for (size_t at = 0; (at = text.find("f(", at)) != std::string::npos; ++at) {
        std::string words = text.substr(at + 2, text.find(')', at) - at - 2);
        std::ranges::replace(words, ',', '+');
        names.merge(parse_formula(words).names());
      }
    }
  }
  return names;
}

void fix_lengths(Object& attributes, const std::set<std::string>& names) {
  Member* shape = attributes.find("shape");
  if (!shape || names.empty()) return;
  for (Json& length : shape->value.list()) {
    if (!length.is_text()) continue;
    const std::string& text = length.text();
    const auto has = [&](const std::string& name) {
      return dim_from_json(length).depends_on(name);
    };
    if (text.starts_with("f(") || std::ranges::any_of(names, has)) {
      length = std::stoll(text.substr(text.rfind('=') + 1));
    }
  }
}

/// Reading a Json as the wrong type throws, so the reader only keeps track of where it is.
class GraphReader {
 public:
  Graph read(const Json& json) {
    try {
      read_parts(json);
    } catch (const Error&) {
      throw;
    } catch (const std::exception& fault) {
      throw Error(Code::model, fmt::format("this graph is damaged: {}", fault.what()), place_);
    }
    return std::move(graph_);
  }

 private:
  void read_parts(const Json& json) {
    place_ = json.span;
    require_readable_version("this graph", json["version"], graph_version);
    is_version_1_ = json["version"] == Json(1);
    if (is_version_1_) fixed_names_ = names_without_formulas(json["nodes"]);
    for (const Json& origin : json["origins"].list()) origins_.push_back(read_origin(origin));
    for (const Json& node : json["nodes"].list()) read_node(node);
    place_ = json.span;
    for (const Json& output : json["outputs"].list()) {
      graph_.outputs.push_back({output["name"].text(), value(output["value"])});
    }
    for (const Json& update : json["updates"].list()) {
      graph_.updates.push_back({value(update["variable"]), value(update["value"])});
    }
    read_constraints(json);
    if (const std::string fault = find_graph_fault(graph_); !fault.empty()) {
      throw std::runtime_error(fault);
    }
  }

  void read_constraints(const Json& json) {
    graph_.constraints = {};
    if (is_version_1_) return assume_every_size();
    for (const auto& [key, list] : constraint_lists) {
      for (const Json& stored : json[key].list()) {
        (graph_.constraints.*list).push_back(read_constraint(stored));
      }
    }
  }

  /// Version 1 did not record which sizes its nodes hold as plain numbers.
  void assume_every_size() {
    for (const Node* input : graph_.nodes_of(OpId::input)) {
      for (const Dim& dim : graph_.type(input->outputs[0]).shape)
        graph_.constraints.assume_size(dim);
    }
  }

  static std::shared_ptr<const Origin> read_origin(const Json& json) {
    Span span;
    if (!json["file"].is_null()) {
      span.source = std::make_shared<const Source>(json["file"].text(), "", json["line"].integer());
    }
    return std::make_shared<const Origin>(json["path"].text(), json["op"].text(), span,
                                          json["segment"].is_text() ? json["segment"].text() : "",
                                          find_op(json["op"].text()));
  }

  void read_node(const Json& json) {
    place_ = json.span;
    // Version 1 had another name for this op.
    const std::string& op = json["op"].text();
    Node node{.op = &graph_op(op == "outer_sum" ? OpId::dense_weight_grad : parse_op_id(op))};
    node.attributes = read_attributes(json["attributes"], *node.op);
    if (is_version_1_) {
      upgrade_windows(node.attributes);
      fix_lengths(node.attributes, fixed_names_);
    }
    for (const Json& input : json["inputs"].list()) node.inputs.push_back(value(input));
    if (!json["after"].is_null()) {
      for (const Json& earlier : json["after"].list()) node.after.push_back(value(earlier));
    }
    if (node.is(OpId::constant))
      node.data = std::make_shared<const Array>(read_array(json["data"]));
    if (!json["origin"].is_null()) node.provenance.origin = origins_.at(json["origin"].integer());
    const auto* phase = std::ranges::find(phase_names, json["phase"].text());
    if (phase == phase_names.end()) throw std::runtime_error("this node's phase is unknown");
    node.provenance.phase = static_cast<Phase>(phase - phase_names.begin());

    const Object built = node_object(graph_, graph_.append(std::move(node)));
    // Version 1 spelt named lengths otherwise.
    if (built["outputs"] != json["outputs"] ||
        (!is_version_1_ && built["types"] != json["types"])) {
      throw std::runtime_error(fmt::format("this node makes {}", to_string(built["types"])));
    }
  }

  /// Unlike a model, a graph may hold NaN, as after folding `0 / 0`.
  static Object read_attributes(const Json& json, const OpDef& op) {
    Fields fields = op.attributes;
    for (Field& field : fields) {
      const Json& given = json[field.name];
      const bool is_nan = given == Json("nan") || (given.is_number() && std::isnan(given.number()));
      if (field.kind == Field::Kind::number && is_nan) field.kind = Field::Kind::any;
    }
    Diagnostics faults;
    Object attributes = read_fields(json, fields, fmt::format("`{}`", op.name), faults);
    if (!faults.empty()) throw Error(std::move(faults));
    for (const Field& field : op.attributes) {
      Member* given = field.kind == Field::Kind::number ? attributes.find(field.name) : nullptr;
      if (given && given->value.is_text()) given->value = stored_number(given->value);
    }
    return attributes;
  }

  static Array read_array(const Json& json) {
    const Sizes shape = json["shape"].integers();
    const Json::List& values = json["values"].list();
    if (product(shape) != std::ssize(values))
      throw std::runtime_error("values do not fill the shape");
    Array array(shape, parse_dtype(json["dtype"].text()));
    for (int64_t index = 0; index < array.size(); ++index)
      array.set(index, stored_number(values[index]));
    return array;
  }

  Value value(const Json& id) const {
    if (static_cast<uint64_t>(id.integer()) >= graph_.value_count()) {
      throw Error(Code::model, fmt::format("no earlier node makes the value {}", id.integer()),
                  id.span);
    }
    return {static_cast<uint32_t>(id.integer())};
  }

  Graph graph_;
  std::vector<std::shared_ptr<const Origin>> origins_;
  Span place_;
  bool is_version_1_ = false;
  std::set<std::string> fixed_names_;
};

}  // namespace

Json::List elements_of(const Array& array) {
  if (array.dtype() == DType::float32) return {array.floats().begin(), array.floats().end()};
  if (array.dtype() == DType::boolean) {
    const std::vector<int32_t> numbers(array.bools().begin(), array.bools().end());
    return {numbers.begin(), numbers.end()};
  }
  return {array.ints().begin(), array.ints().end()};
}

Json to_json(const Graph& graph) {
  std::unordered_map<const Origin*, size_t> origin_ids;
  Json::List origins;
  Json::List nodes;
  for (const Node& node : graph.nodes()) {
    Object& object = nodes.emplace_back(node_object(graph, node)).object();
    if (!node.provenance.origin) continue;
    const auto [known, is_new] = origin_ids.emplace(node.provenance.origin.get(), origins.size());
    if (is_new) origins.emplace_back(origin_object(*node.provenance.origin));
    object.set("origin", known->second);
  }
  Json::List outputs;
  for (const Output& output : graph.outputs) {
    outputs.emplace_back(Object{{"name", output.name}, {"value", output.value.id}});
  }
  Json::List updates;
  for (const Update& update : graph.updates) {
    updates.emplace_back(Object{{"variable", update.variable.id}, {"value", update.value.id}});
  }
  Object json = {{"version", graph_version}};
  json.set("origins", std::move(origins));
  json.set("nodes", std::move(nodes));
  json.set("outputs", std::move(outputs));
  json.set("updates", std::move(updates));
  for (const auto& [key, list] : constraint_lists) {
    json.set(key, constraint_list(graph.constraints.*list));
  }
  return json;
}

Graph graph_from_json(const Json& json) { return GraphReader().read(json); }

}  // namespace dagweft
