// The types of a builder's items. A new item is validated alone, in a fragment of a model whose
// inputs stand for its operands, so that building a model takes time in proportion to its size. The
// whole model is validated only if that fails, to confirm the fault and give better help.

#include <algorithm>
#include <utility>

#include <dagweft/api/model_builder.hpp>
#include <dagweft/ir/model/sections.hpp>

namespace dagweft {
namespace {

Types types_of_part(const Network& network, const LayerInstance& part) {
  Types types;
  for (const Value output : part.outputs) types.push_back(network.graph.type(output));
  return types;
}

/// The errors that point at the span, or if there are none, all errors.
Diagnostics errors_about(const Network& network, const Span& span) {
  Diagnostics errors = network.diagnostics;
  std::erase_if(errors, [](const Diagnostic& found) { return found.severity != Severity::error; });
  const auto is_elsewhere = [&](const Diagnostic& found) {
    return found.span.source != span.source;
  };
  if (!std::ranges::all_of(errors, is_elsewhere)) std::erase_if(errors, is_elsewhere);
  return errors;
}

}  // namespace

void ModelBuilder::forget_types() {
  ++shape_epoch_;
  network_.reset();
}

bool ModelBuilder::can_have_types() const {
  return !has_shapeless_input_ && (!is_block || undeclared_inputs().empty());
}

const Network& ModelBuilder::network() {
  if (network_) return *network_;
  network_ = std::make_shared<const Network>(validate(document()));
  // Types that rest on other stand-in sizes must not be mixed with these.
  if (std::exchange(sizes_, network_->sizes) != sizes_) ++shape_epoch_;
  for (const LayerInstance& part : network_->parts) {
    const auto found = part.parent ? by_name_.end() : by_name_.find(part.origin->path);
    if (found == by_name_.end() || part.outputs.empty()) continue;
    items_[found->second].types = types_of_part(*network_, part);
    items_[found->second].typed_in = shape_epoch_;
  }
  return *network_;
}

const Types& ModelBuilder::types_of(size_t item) {
  if (!has_types(item) && can_have_types()) network();
  if (!has_types(item)) items_[item].types.clear();
  return items_[item].types;
}

/// False if an operand's type is not at hand.
bool ModelBuilder::add_operands(size_t node, Object& fragment, BuildOptions& options) const {
  Json::List operands = inputs_of(node);
  Object& inputs = fragment.find("inputs")->value.object();
  for (Json& operand : operands) {
    if (!operand.is_text()) continue;
    const std::optional<Slot> slot = find(operand.text());
    if (!slot || !has_types(slot->item) || slot->output >= items_[slot->item].types.size())
      return false;
    operand = "#" + std::to_string(options.input_types.size());
    options.input_types[operand.text()] = items_[slot->item].types[slot->output];
    inputs.set(operand.text(), Object{{"shape", Json::List()}});
  }
  if (operands.empty()) return false;
  Json alone = items_[node].written;
  alone.object().set("inputs", std::move(operands));
  alone.object().erase("after");
  alone.object().erase("share");
  fragment.set("nodes", Json::List(1, alone));
  if (!block_of(node).is_null()) fragment.set("blocks", settings_["blocks"]);
  return true;
}

void ModelBuilder::settle(size_t item) {
  Item& fresh = items_[item];
  if (has_shapeless_input_) return;
  Object fragment = {{"vars", settings_["vars"]},
                     {"train", Object{{"batch_size", settings_["train"]["batch_size"]}}}};
  Object& inputs = fragment.set("inputs", Object()).object();
  for (const std::string& name : dimension_names_) {
    inputs.set("#" + name, Object{{"shape", Json::List{name}}});
  }
  BuildOptions options{.sizes = sizes_};
  options.sizes.erase(std::string(batch_name));
  if (fresh.kind == TensorKind::computed) {
    if (!add_operands(item, fragment, options)) return;
  } else {
    const std::string_view key = section_key(fresh.kind);
    (key == "inputs" ? inputs : fragment.set(key, Object()).object())
        .set(fresh.name, fresh.written);
    fragment.set("nodes",
                 Json::List(1, Object{{"name", "#"}, {"op", "identity"}, {"inputs", fresh.name}}));
  }

  const Network alone = validate({std::move(fragment)}, options);
  const auto part = std::ranges::find(alone.parts, fresh.name,
                                      [](const LayerInstance& one) { return one.origin->path; });
  if (!has_errors(alone.diagnostics) && part != alone.parts.end()) {
    sizes_.insert(alone.sizes.begin(), alone.sizes.end());
    fresh.types = types_of_part(alone, *part);
    fresh.typed_in = shape_epoch_;
    return;
  }
  const Network& whole = can_have_types() ? network() : alone;
  Diagnostics errors = errors_about(whole, fresh.written.span);
  if (errors.empty() || (has_types(item) && errors[0].span.source != fresh.written.span.source))
    return;
  throw Error(std::move(errors));
}

}  // namespace dagweft
