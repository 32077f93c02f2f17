#include <dagweft/ir/model/validator/frame.hpp>
#include <dagweft/support/fix.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace dagweft::validator {

Frame::Frame(const Scope& model, Vars& model_vars, const Outline& outline, Reporter& reporter)
    : scope(model),
      vars(model_vars),
      parts(model.entries.size()),
      outline_(outline),
      reporter_(reporter) {}

Frame::Frame(const Scope& block, Vars& block_vars, Frame& caller, std::optional<size_t> use)
    : Frame(block, block_vars, caller.outline_, caller.reporter_) {
  caller_ = &caller;
  holder = use;
  prefix = fmt::format("{}.", use ? outline_.path(*use) : block.name);
}

Frame& Frame::around(const Scope& block) {
  Frame* frame = this;
  while (&frame->scope != block.outer) frame = frame->caller_;
  return *frame;
}

std::string Frame::name_of(const Reference& reference) const {
  if (reference.kind != Reference::Kind::entry) return {};
  return reference.written ? reference.written->text() : scope.entries[reference.entry].name;
}

Argument Frame::operand(const Reference& reference) {
  Argument result;
  if (reference.kind == Reference::Kind::number) {
    result = number(*reference.written);
  } else if (reference.kind == Reference::Kind::entry && parts[reference.entry]) {
    result = output_of(*parts[reference.entry], reference);
  } else if (reference.kind == Reference::Kind::entry && left_out.contains(reference.entry)) {
    if (is_absent(reference) || choose(reference, {}, 1)) result = left_out[reference.entry];
  } else if (reference.kind == Reference::Kind::entry && choose(reference, {}, 1) &&
             reference.entry < inputs.size()) {
    result = inputs[reference.entry];
  }
  result.written = reference.written;
  return result;
}

bool Frame::is_absent(const Reference& reference) const {
  const auto found = left_out.find(reference.entry);
  return reference.kind == Reference::Kind::entry && found != left_out.end() &&
         found->second.is_absent;
}

std::optional<size_t> Frame::part_of(const Reference& reference) {
  const std::optional<LayerInstance::Link> link = operand(reference).link;
  if (reference.kind == Reference::Kind::entry && parts[reference.entry])
    return parts[reference.entry];
  return link ? std::optional(link->part) : std::nullopt;
}

Argument Frame::number(const Json& written) {
  const Json value = with_infinity(vars.substitute(written));
  if (value.is_number()) return {.number = value.number(), .is_integer = value.is_integer()};
  reporter_.error(fmt::format("a var among `inputs` must be a number, not {}", describe(value)),
                  value.span);
  return {};
}

Argument Frame::output_of(size_t part, const Reference& reference) {
  if (outline_.steps[part].faulty) return {};
  part = outline_.steps[part].last_copy.value_or(part);
  const LayerDetails& step = outline_.steps[part];
  if (step.faulty) return {};
  if (step.block) {
    std::vector<std::string_view> names;
    for (const Reference& output : step.block->outputs) {
      if (output.kind != Reference::Kind::entry) return {};
      names.push_back(output.output.empty() ? step.block->entries[output.entry].name
                                            : output.output);
    }
    const auto chosen = choose(reference, names, names.size());
    return chosen ? step.results[*chosen] : Argument{};
  }
  // How many outputs an op such as `split` has is known only with its shapes.
  const auto chosen =
      step.op ? choose(reference, step.op->outputs, SIZE_MAX) : choose(reference, {}, 1);
  if (!chosen) return {};
  return {.link = LayerInstance::Link{part, *chosen}, .chosen_at = reference.written};
}

std::optional<size_t> Frame::choose(const Reference& reference,
                                    const std::vector<std::string_view>& names, size_t count) {
  const std::string_view wanted = reference.output;
  if (wanted.empty()) return 0;
  if (const auto named = std::ranges::find(names, wanted); named != names.end()) {
    return named - names.begin();
  }
  size_t index = count;
  const char* end = std::from_chars(wanted.data(), wanted.data() + wanted.size(), index).ptr;
  if (index < count && end == wanted.data() + wanted.size()) return index;

  reporter_.add(suggesting({.message = fmt::format("`{}` has no output `{}`",
                                                   scope.entries[reference.entry].name, wanted),
                            .span = reference.written->span,
                            .help = names.size() > 1 ? "it has " + quoted_list(names, "and") : ""},
                           wanted, names, ":"));
  return std::nullopt;
}

}  // namespace dagweft::validator
