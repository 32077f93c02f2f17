#include <dagweft/ir/model/validator/variables.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/ir/initializer.hpp>
#include <dagweft/ir/model/limits.hpp>
#include <dagweft/support/fix.hpp>

namespace dagweft::validator {

void require_within_limits(const TensorType& type, Constraints& constraints) {
  if (type.rank() > max_rank) {
    throw OpError(
        fmt::format("needs a tensor of {} axes, over the limit of {}", type.rank(), max_rank));
  }
  const int64_t elements = type.elements();
  if (elements > max_elements) {
    // Smaller sizes may fit, unless the count is too large even for a formula.
    if (elements < INT64_MAX) constraints.within_limit(product(type.shape), max_elements);
    throw OpError(fmt::format("needs a tensor of {}, over the limit of {} elements",
                              to_string(sizes_of(type.shape)), max_elements));
  }
}

std::string Variables::path_of(size_t part, std::string_view name) const {
  const std::string& owner = outline_.path(outline_.parts[part].shares.value_or(part));
  return name.empty() ? owner : fmt::format("{}.{}", owner, name);
}

Expr Variables::parameter(size_t part, std::string_view name, const Shape& shape,
                          const Json& init) {
  const bool trainable = !outline_.parts[outline_.parts[part].shares.value_or(part)].frozen &&
                         !is_frozen_by(train_, path_of(part, name));
  const Variable& variable = obtain(
      part, name, {shape}, {{"role", "parameter"}, {"trainable", trainable}, {"init", init}});
  const Expr value{&graph_, variable.initial};
  return trainable && outline_.parts[part].frozen ? emit(OpId::detach, {value}) : value;
}

Expr Variables::buffer(size_t part, std::string_view name, const TensorType& type,
                       const Json& init) {
  return {&graph_, obtain(part, name, type, {{"role", "buffer"}, {"init", init}}).latest};
}

void Variables::update(size_t part, std::string_view name, Expr value) {
  variables_[by_path_.find(path_of(part, name)).value()].latest = value.value;
}

Variables::Variable& Variables::obtain(size_t part, std::string_view name, const TensorType& type,
                                       Object attributes) {
  const size_t owner = outline_.parts[part].shares.value_or(part);
  const std::string path = path_of(part, name);
  const auto found = by_path_.find(path);
  if (!found) {
    const Value value = make(owner, path, type, std::move(attributes));
    variables_.push_back({path, value, value, owner, part});
    by_path_.insert(variables_.back().path, variables_.size() - 1);
    return variables_.back();
  }
  Variable& variable = variables_[*found];
  if (variable.owner != owner) {
    throw Error({{.message = fmt::format("two parameters have the path `{}`", path),
                  .span = outline_.parts[part].origin->span,
                  .labels = {{outline_.parts[variable.owner].origin->span, "the other one"}}}});
  }
  if (const TensorType& made = graph_.type(variable.initial); made != type) {
    const bool is_sharer = part != owner;
    throw Error(fmt::format("`{}` is {}, but this node needs {}", path,
                            to_string(is_sharer ? made : type), to_string(is_sharer ? type : made)),
                share_span(outline_, is_sharer ? part : variable.maker));
  }
  if (part == owner) variable.maker = owner;
  return variable;
}

Value Variables::make(size_t owner, const std::string& path, const TensorType& type,
                      Object attributes) {
  require_within_limits(type, graph_.constraints);
  if (std::ranges::any_of(type.shape, [](const Dim& dim) { return dim.depends_on(batch_name); })) {
    throw OpError(fmt::format("would need weights of {}, which change with the batch's size",
                              to_string(type.shape)),
                  "keep `batch` as the first axis, apart from the features");
  }
  if (const auto given = outline_.initializers.find(path); given != outline_.initializers.end()) {
    attributes.set("init", given->second.written.value);
  }
  if (attributes["init"].span) require_initializable(attributes["init"], type.shape);
  attributes.set("name", path);
  attributes.set("shape", to_json(type.shape));
  attributes.set("dtype", to_string(type.dtype));
  const Node& node = graph_.append({.op = &graph_op(OpId::variable),
                                    .attributes = std::move(attributes),
                                    .provenance = {outline_.parts[owner].origin}});
  outline_.parts[owner].variables.push_back(node.outputs[0]);
  return node.outputs[0];
}

void Variables::finish() {
  for (const Variable& variable : variables_) {
    if (variable.latest != variable.initial)
      graph_.updates.push_back({variable.initial, variable.latest});
  }
  check_sharers();
  check_initializers();
}

void Variables::check_sharers() {
  for (const Variable& variable : variables_) {
    if (variable.maker == variable.owner || outline_.parts[variable.owner].outputs.empty())
      continue;
    const std::string& owner = outline_.path(variable.owner);
    const std::string name = variable.path.substr(owner.size() + 1);
    reporter_.within = outline_.parts[variable.maker].parent;
    Diagnostic fault{.message = fmt::format("`{}` has no `{}` to share", owner, name),
                     .span = share_span(outline_, variable.maker)};
    if (name == "bias") {
      fault.help = R"(give this node "bias": false)";
      fault.fixes = setting(*outline_.steps[variable.maker].written, "bias", false);
    }
    reporter_.add(std::move(fault));
  }
  for (size_t index = 0; index < outline_.parts.size(); ++index) {
    const LayerInstance& part = outline_.parts[index];
    const LayerDetails& step = outline_.steps[index];
    if (!step.share || part.kind != LayerInstance::Kind::op || part.outputs.empty()) continue;
    const LayerInstance& owner = outline_.parts[*part.shares];
    if (step.op->expand && (!owner.variables.empty() || owner.outputs.empty())) continue;
    reporter_.within = part.parent;
    reporter_.error(fmt::format("`{}` has no parameters to share", step.op->name),
                    step.share->span);
  }
}

void Variables::check_initializers() {
  for (const auto& [path, request] : outline_.initializers) {
    const LayerInstance& part = outline_.parts[request.part];
    if (by_path_.contains(path) || part.outputs.empty() ||
        reporter_.is_hidden(request.written.key_span))
      continue;
    const std::string prefix = part.origin->path + ".";
    std::vector<std::string_view> names;
    for (const Variable& variable : variables_) {
      const std::string& other = variable.path;
      if (other.starts_with(prefix)) names.push_back(std::string_view(other).substr(prefix.size()));
    }
    Diagnostic fault{.message = fmt::format("`{}` has no parameter `{}`{}", part.origin->op,
                                            request.written.key, part.shares ? " of its own" : ""),
                     .span = request.written.key_span,
                     .help = names.empty() ? "" : "it has " + quoted_list(names, "and")};
    if (part.shares) fault.help = "give `init` to the node that owns the weights";
    reporter_.within = part.parent;
    reporter_.add(part.shares ? fault : suggesting(fault, request.written.key, names));
    reporter_.hide(request.written.key_span);
  }
}

}  // namespace dagweft::validator
