// Finds, for each part, the part that owns its weights.

#include <fmt/format.h>

#include <dagweft/ir/model/validator/outline.hpp>
#include <dagweft/support/fix.hpp>

namespace dagweft::validator {
namespace {

class SharingResolver {
 public:
  SharingResolver(Outline& outline, Reporter& reporter) : outline_(outline), reporter_(reporter) {}

  void run() {
    for (size_t part = 0; part < outline_.parts.size(); ++part) {
      reporter_.within = outline_.parts[part].parent;
      const LayerDetails& step = outline_.steps[part];
      if (step.faulty) continue;
      outline_.parts[part].shares = step.share ? named_target(part) : inherited_target(part);
    }
    for (size_t part = 0; part < outline_.parts.size(); ++part) follow_to_owner(part);
  }

 private:
  std::optional<size_t> find(std::string_view path) const { return outline_.by_path.find(path); }

  /// The name is looked for beside the node, and then in each block around it.
  std::optional<size_t> named_target(size_t part) {
    const std::string& name = outline_.steps[part].share->text();
    std::optional<size_t> holder = part;
    do {
      holder = outline_.parts[*holder].parent;
      const std::string path = holder ? outline_.path(*holder) + "." + name : name;
      const std::optional<size_t> target = find(path);
      if (target && (*target != part || !holder)) return compatible(part, *target);
      if (lies_in_faulty_part(path)) return fail(part);
    } while (holder);
    const Diagnostic fault{.message = fmt::format("there is no node `{}` to share with", name),
                           .span = outline_.steps[part].share->span};
    return refuse(part, suggesting(fault, name, candidates(part)));
  }

  bool lies_in_faulty_part(std::string_view path) const {
    for (size_t dot = path.find('.'); dot != std::string_view::npos;
         dot = path.find('.', dot + 1)) {
      const std::optional<size_t> holder = find(path.substr(0, dot));
      if (holder && outline_.steps[*holder].faulty) return true;
    }
    return false;
  }

  std::vector<std::string_view> candidates(size_t part) const {
    // Every use of a block would search again, for an error that is reported once.
    if (!searched_.insert(outline_.steps[part].share).second) return {};
    const std::optional<size_t> holder = outline_.parts[part].parent;
    const std::string prefix = holder ? outline_.path(*holder) + "." : "";
    std::vector<std::string_view> names;
    for (size_t other = 0; other < outline_.parts.size(); ++other) {
      const std::string_view path = outline_.path(other);
      if (other != part) names.push_back(path.substr(path.starts_with(prefix) ? prefix.size() : 0));
    }
    return names;
  }

  std::optional<size_t> compatible(size_t part, size_t target) {
    const LayerDetails& step = outline_.steps[part];
    const LayerInstance& other = outline_.parts[target];
    const std::string& name = step.share->text();
    if (outline_.steps[target].faulty) return fail(part);
    if (step.block != outline_.steps[target].block || (step.op && !outline_.steps[target].op)) {
      return refuse(part,
                    fmt::format("`{}` cannot share with the {} `{}`",
                                outline_.parts[part].origin->op, other.origin->op, name),
                    "layers share with layers, and blocks with uses of the same block");
    }
    if (other.kind == LayerInstance::Kind::repeat &&
        other.attributes["repeat"] != outline_.parts[part].attributes["repeat"]) {
      return refuse(part,
                    fmt::format("`{}` has {} copies, each with its own weights", name,
                                other.attributes["repeat"].integer()),
                    fmt::format("name one, such as `{}.0`", name));
    }
    return target;
  }

  /// What is in a block that shares, shares with its counterpart. All copies of a repeat share
  /// with a node that is no repeat.
  std::optional<size_t> inherited_target(size_t part) {
    const std::optional<size_t> holder = outline_.parts[part].parent;
    if (!holder) return std::nullopt;
    if (outline_.steps[*holder].faulty) return fail(part);
    const std::optional<size_t> other = outline_.parts[*holder].shares;
    if (!other) return std::nullopt;
    if (outline_.parts[*other].kind != outline_.parts[*holder].kind) return other;
    const std::string inner = outline_.path(part).substr(outline_.path(*holder).size());
    if (const auto counterpart = find(outline_.path(*other) + inner)) return counterpart;
    return refuse(part,
                  fmt::format("`{}` has no `{}` to share", outline_.path(*other), inner.substr(1)));
  }

  /// Leaves every part on the way pointing at the owner, so a long chain is walked once.
  void follow_to_owner(size_t part) {
    std::set<size_t> chain;
    size_t owner = part;
    while (outline_.parts[owner].shares && chain.insert(owner).second) {
      owner = *outline_.parts[owner].shares;
    }
    const bool is_cycle = chain.contains(owner);
    if (is_cycle) {
      refuse(owner, "`share` leads back to this node",
             "leave it out of the node that owns the weights");
    }
    for (const size_t sharer : chain) {
      outline_.parts[sharer].shares = is_cycle ? std::nullopt : std::optional(owner);
      outline_.parts[sharer].frozen |= outline_.parts[owner].frozen;
      outline_.steps[sharer].faulty |= outline_.steps[owner].faulty;
    }
  }

  std::nullopt_t fail(size_t part) {
    outline_.steps[part].faulty = true;
    return std::nullopt;
  }

  std::nullopt_t refuse(size_t part, std::string message, std::string help = {}) {
    return refuse(part, Diagnostic{.message = std::move(message),
                                   .span = share_span(outline_, part),
                                   .help = std::move(help)});
  }

  std::nullopt_t refuse(size_t part, const Diagnostic& fault) {
    reporter_.within = outline_.parts[part].parent;
    reporter_.add(fault);
    reporter_.hide(fault.span);
    return fail(part);
  }

  Outline& outline_;
  Reporter& reporter_;
  mutable std::set<const Json*> searched_;
};

}  // namespace

Span share_span(const Outline& outline, size_t part) {
  while (!outline.steps[part].share) part = *outline.parts[part].parent;
  return outline.steps[part].share->span;
}

void resolve_sharing(Outline& outline, Reporter& reporter) {
  SharingResolver(outline, reporter).run();
}

}  // namespace dagweft::validator
