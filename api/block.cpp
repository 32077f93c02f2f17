#include <dagweft/api/block.hpp>

#include <fmt/format.h>

#include <dagweft/api/model.hpp>
#include <dagweft/api/runtime.hpp>
#include <dagweft/ir/model/block_files.hpp>
#include <dagweft/ir/model/sections.hpp>

namespace dagweft {
namespace {

ModelBuilder as_block(ModelBuilder builder, std::string_view name, CallSite site) {
  const Span span = span_at(site);
  if (const std::string fault = name_fault(name); !fault.empty())
    throw Error(Code::usage, fault, span);
  if (find_op(name)) {
    throw Error(Code::usage, fmt::format("`{}` is the name of an op", name), span,
                "give the block another");
  }
  builder.is_block = true;
  builder.definition.reset();
  set_at(builder.edit_settings(span), "name", name, span);
  return builder;
}

/// The validator checks a block that no node uses, as far as that can be done without shapes.
void require_sound_block(const Json& definition, const std::string& name) {
  const Object node = {{"op", "identity"}, {"inputs", 0}};
  build_network({Object{{"blocks", Object{{name, definition}}}, {"nodes", Json::List(1, node)}}});
}

}  // namespace

Block::Block(std::string_view name, CallSite site)
    : Module(std::make_shared<ModuleState>(as_block({}, name, site))) {}

Block::Block(std::string_view name, const Model& model, CallSite site)
    : Module(
          std::make_shared<ModuleState>(as_block(state_of(model).builder.pruned(), name, site))) {}

Tensor Block::input(std::string_view name, CallSite site) {
  return state().tensor_at({state().builder.declare(TensorKind::input, name, {}, span_at(site))});
}

Block& Block::backward(const Op& gradient, CallSite site) {
  const Span span = span_at(site);
  ModelBuilder& builder = state().builder;
  Object& settings = builder.edit_settings(span);
  if (gradient.definition) builder.define_block(gradient, span);
  Object node = {{"op", gradient.name}};
  for (const Member& attribute : gradient.attributes) node.set(attribute.key, attribute.value);
  set_at(settings, "backward", std::move(node), span);
  return *this;
}

Block& Block::seal(CallSite site) {
  if (is_sealed()) return *this;
  ModelBuilder& builder = state().builder;
  Json definition = model_as_block(builder.document().root);
  definition.span = span_at(site);
  if (const Json& gradient = builder.settings()["backward"]; !gradient.is_null())
    definition.object().set("backward", gradient);
  if (definition["inputs"].is_null()) definition.object().set("inputs", Json::List());
  require_sound_block(definition, builder.settings()["name"].text());
  builder.definition = std::make_shared<const Json>(std::move(definition));
  return *this;
}

bool Block::is_sealed() const { return state().builder.definition != nullptr; }

Block Block::clone(std::string_view name, CallSite site) const {
  Block copy(name, site);
  copy.state().builder = as_block(state().builder, name, site);
  return copy;
}

std::vector<std::string> Block::input_names() const {
  const Document document = state().builder.document();
  std::vector<std::string> names;
  for (const Member& input : members_of(document.root["inputs"])) names.push_back(input.key);
  return names;
}

Op Block::with(Object attributes, CallSite site) const {
  const Json& name = state().builder.settings()["name"];
  if (is_sealed()) return {name.text(), std::move(attributes), state().builder.definition};
  throw Error(Code::usage, fmt::format("block `{}` is not sealed", name.text()),
              site.line() > 0 ? span_at(site) : name.span, "call `seal` before using it");
}

Tensor Block::operator()(const Argument& input, CallSite site) const {
  return call(with({}, site), {input}, site)[0];
}

Tensor Block::operator()(std::initializer_list<Argument> inputs, CallSite site) const {
  return call(with({}, site), inputs, site)[0];
}

}  // namespace dagweft
