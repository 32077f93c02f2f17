#pragma once

#include <dagweft/api/module.hpp>

namespace dagweft {

class Model;

/// A network that serves as an op. Each use has weights of its own, and hides the names inside.
class Block : public Module {
 public:
  explicit Block(std::string_view name, CallSite site = CallSite::current());
  /// The part of a model that its outputs need, without its weights.
  Block(std::string_view name, const Model& model, CallSite site = CallSite::current());

  /// An input with a shape makes shapes known inside the block. It binds none of the block's uses.
  using Module::input;
  Tensor input(std::string_view name, CallSite site = CallSite::current());

  /// Gives it a gradient of its own: a sealed block or an op, as `backward` in a model file.
  Block& backward(const Op& gradient, CallSite site = CallSite::current());

  /// Checks the block, and makes every later edit an error. A name that is read but never
  /// declared becomes an input.
  Block& seal(CallSite site = CallSite::current());
  bool is_sealed() const;
  /// A copy that is not sealed.
  Block clone(std::string_view name, CallSite site = CallSite::current()) const;
  /// In the order in which a use gives them.
  std::vector<std::string> input_names() const;

  // These need the block to be sealed.
  /// A use with values for its vars, or keys such as `repeat`.
  Op with(Object attributes, CallSite site = CallSite::current()) const;
  operator Op() const { return with({}, {}); }
  /// Its first output. `call` returns all.
  Tensor operator()(const Argument& input, CallSite site = CallSite::current()) const;
  Tensor operator()(std::initializer_list<Argument> inputs,
                    CallSite site = CallSite::current()) const;
};

}  // namespace dagweft
