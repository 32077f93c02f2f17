#pragma once

#include <dagweft/interop/import/naming.hpp>
#include <dagweft/interop/import/tensors/tensor.hpp>
#include <dagweft/ir/array.hpp>

namespace dagweft::importer {

struct KnownWeight {
  Sizes shape;
  DType dtype;
  std::shared_ptr<const ConstantValue> values;

  Array to_array() const;
};
using KnownWeights = std::map<std::string, KnownWeight>;

/// Gives each known tensor that a step uses its place in the model file or among its weights.
class Declarations {
 public:
  Declarations(UniqueNames& names, Budget& budget) : names_(names), budget_(budget) {}

  /// What stands for a known input of the node of that name: a number, or a declaration's name.
  Json operand(const Step& step, size_t index, const std::string& reader);
  void add_parameter(const std::string& name, const OnnxTensor& stored);
  void add_weights(const Step& layer, const std::string& name);

  std::vector<Member> parameters;
  std::vector<Member> constants;
  KnownWeights weights;

 private:
  std::string add_constant(const ImportedTensor& tensor, const std::string& reader);
  void keep(const std::string& name, const ImportedTensor& tensor);

  UniqueNames& names_;
  Budget& budget_;
  std::map<std::pair<const ConstantValue*, Sizes>, std::string> declared_;
};

}  // namespace dagweft::importer
