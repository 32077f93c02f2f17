#pragma once

#include <deque>

#include <dagweft/interop/import/file/onnx_model.hpp>
#include <dagweft/interop/import/refusal.hpp>
#include <dagweft/ir/op_id.hpp>
#include <dagweft/ir/traits.hpp>

namespace dagweft::importer {

class Builder;
struct Step;

/// How known elements lie, compared with the initializer that they were moved from.
enum class Order {
  same,        ///< All of them, in its order, though perhaps in another shape.
  transposed,  ///< All of them, as the transpose of a matrix.
  other,       ///< Picked, repeated or joined with others.
};

/// A value of the ONNX graph. Either its elements are known, or a step computes it.
struct ImportedTensor {
  Builder* builder = nullptr;
  ElementType type = ElementType::float32;
  Lengths shape;

  std::shared_ptr<const ConstantValue> known;
  /// The initializers that known elements were moved from.
  std::vector<const OnnxTensor*> sources;
  Order order = Order::same;

  const Step* step = nullptr;
  size_t output = 0;

  /// False for one that stands for an absent operand.
  explicit operator bool() const { return builder != nullptr; }
  int64_t rank() const { return std::ssize(shape); }
  /// These take a negative axis to count from the end, and refuse one that is not there.
  int64_t axis(int64_t index) const;
  const SymInt& dim(int64_t index) const { return shape[axis(index)]; }

  bool is_empty() const;
  /// Whether it has known elements.
  bool is_known() const { return known && !is_empty(); }
  /// The same, and none depends on a named dimension.
  bool is_constant() const { return is_known() && known->formulas.empty(); }
  /// Whether it has known elements that are a parameter's. Those must not be worked into others.
  bool learns() const;
  /// Whether it is a constant that a layer may take as a weight, and so train.
  bool can_be_weight() const;
  /// Whether it is a constant that no layer may train, with that number everywhere.
  bool is_fixed_at(double value) const;
  /// The path of its only source; else empty.
  std::string_view path() const;
  /// The number, if it is a constant of one element that does not learn.
  std::optional<double> number() const;
  /// Its step, if it is that output of this op; else null.
  const Step* made_by(OpId op, size_t as_output = 0) const;
  /// Those of the op that made it; the defaults if none did.
  Traits traits() const;
  bool is(const ImportedTensor& other) const;
};

using ImportedTensors = std::vector<ImportedTensor>;

struct Weight {
  std::string name;
  ImportedTensor values;
};

/// A node of the model that is being made. Those that no output needs are left out in the end.
struct Step {
  OpId op;
  ImportedTensors inputs;
  Object attributes;
  std::vector<Weight> weights;

  /// Null for an input and for a parameter, whose `op` is `input`.
  const OnnxNode* origin = nullptr;
  Lengths shape;  ///< Of its first output.
  size_t index = 0;
  /// Its shape is right only at sizes that it accepts, so it stays even if just that shape is used.
  bool checks_sizes = false;
  const OnnxTensor* parameter = nullptr;  ///< If it stands for one that no layer owns.
  std::string_view purpose;               ///< Names it, where its op would not tell enough.
  std::string input_name;
};

/// What is common to one pass over an ONNX graph.
class Builder {
 public:
  explicit Builder(Budget allowed) : budget(allowed) {}

  ImportedTensor input(std::string name, ElementType type, Lengths shape);
  ImportedTensor parameter(const OnnxTensor& stored);
  ImportedTensor emit(Step step, ElementType type, Lengths shape);

  ImportedTensor known(ElementType type, Lengths shape, ConstantValue values);
  ImportedTensor scalar(ElementType type, double value);
  /// These two are of type int64.
  ImportedTensor whole(const SymInt& value);
  ImportedTensor vector(const Lengths& values);

  /// The one length that both must be, or nothing if they never can. What it cannot settle is
  /// checked by the validator, at the sizes of each run.
  std::optional<SymInt> common(const SymInt& a, const SymInt& b);

  const std::deque<Step>& steps() const { return steps_; }

  Budget budget;
  /// Whether a constant that comes from no initializer can be a weight.
  bool constants_may_learn = true;
  /// What the next steps are stamped with.
  const OnnxNode* origin = nullptr;
  /// The named dimensions that turned out to equal a number or another one.
  std::map<std::string, SymInt> settled;

 private:
  /// The tensor as something that a model file can refer to.
  ImportedTensor operand(const ImportedTensor& tensor);

  std::deque<Step> steps_;
  size_t size_ = 0;
};

/// Of the op as a model file names it.
const Traits& traits_of(OpId op);

/// Refuses a negative length, and a shape past the limits.
void require_possible(const Lengths& shape);

/// A step whose result has the type of its first input.
ImportedTensor emit(Step step, Lengths shape);

/// With no more digits than a float32 needs, so that 0.1 reads as that.
Json written_real(double value);

}  // namespace dagweft::importer
