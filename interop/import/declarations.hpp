#pragma once

#include <dagweft/interop/import/naming.hpp>
#include <dagweft/interop/import/tensors/tensor.hpp>
#include <dagweft/ir/array.hpp>

namespace dagweft::importer {

struct KnownWeight {
  Sizes shape;
  DType dtype;
  std::shared_ptr<const Known> values;

  Array to_array() const;
};
using KnownWeights = std::map<std::string, KnownWeight>;

/// Gives each known tensor that a step uses its place in the model file or among its weights.
class Declarations {
 public:
  Declarations(UniqueNames& names, Budget& budget) : names_(names), budget_(budget) {}

  /// What stands for a known input of the node of that name: a number, or a declaration's name.
  Json operand(const Step& step, size_t index, const std::string& reader);
  /// The earlier layer that has just these weights. If there is none it is empty, and the layer of
  /// that name now has them.
  std::string share_or_keep(const Step& step, const std::string& layer);

  std::vector<Member> parameters;
  std::vector<Member> constants;
  KnownWeights weights;

 private:
  std::string declare(const Tensor& tensor, const std::string& reader);
  void keep(const std::string& name, const Tensor& tensor);

  UniqueNames& names_;
  Budget& budget_;
  std::map<std::pair<const Known*, Sizes>, std::string> declared_;
  /// By the source of their first weight.
  std::map<std::string, std::pair<const Step*, std::string>> owners_;
};

}  // namespace dagweft::importer
