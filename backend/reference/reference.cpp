#include <fmt/format.h>

#include <stdexcept>

#include <dagweft/backend/backend.hpp>
#include <dagweft/backend/reference/evaluate.hpp>
#include <dagweft/backend/rehearsal.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

Array zeros_of(const TensorType& type) { return Array(sizes_of(type.shape), type.dtype); }

class ReferenceProgram : public Program {
 public:
  ReferenceProgram(const Graph& graph, Arrays& variables)
      : graph_(reference::primitives_only(graph)), variables_(variables) {
    for (const Node* node : graph_.nodes_of(OpId::input)) {
      inputs_.push_back({node->name(), graph_.type(node->outputs[0])});
    }
    for (const Node* node : graph_.nodes_of(OpId::variable)) {
      variables_.try_emplace(node->name(), zeros_of(graph_.type(node->outputs[0])));
    }
    for (const Output& output : graph_.outputs) {
      outputs_.push_back({output.name, graph_.type(output.value)});
    }
  }

  const std::vector<Port>& inputs() const override { return inputs_; }
  const std::vector<Port>& outputs() const override { return outputs_; }

  void run(const Feed& feed) override {
    const std::vector<reference::DoubleTensor> values =
        reference::evaluate(graph_, fed(feed), held());
    const auto rounded = [&](Value value) {
      return values[value.id].to_array(graph_.type(value).dtype);
    };
    results_.clear();
    for (const Output& output : graph_.outputs) results_.push_back(rounded(output.value));
    for (const Update& update : graph_.updates) {
      variables_.at(graph_.producer(update.variable).name()) = rounded(update.value);
    }
  }

  std::span<const std::byte> output(size_t index) const override { return results_[index].bytes(); }

  ProgramReport report() const override {
    ProgramReport report;
    for (const Node& node : graph_.nodes()) {
      if (node.inputs.empty()) continue;
      report.kernels.push_back({.name = std::string(node.op->name),
                                .implementation = "reference",
                                .origins = {node.provenance},
                                .flops = flops(graph_, node)});
    }
    return report;
  }

  ProgramReport profile(const Feed& /*feed*/, int /*runs*/) override {
    throw std::logic_error("the reference backend is not for timing");
  }

  Rehearsal rehearse(const Feed& /*feed*/) override {
    throw std::logic_error("the reference backend is not for timing");
  }

 private:
  reference::DoubleTensors fed(const Feed& feed) const {
    reference::DoubleTensors tensors;
    for (size_t index = 0; index < inputs_.size(); ++index) {
      Array array = zeros_of(inputs_[index].type);
      feed.fill(index, 0, array.shape().empty() ? 1 : array.shape()[0], array.bytes().data());
      tensors.emplace(inputs_[index].name, array);
    }
    return tensors;
  }

  reference::DoubleTensors held() const {
    reference::DoubleTensors tensors;
    for (const Node* node : graph_.nodes_of(OpId::variable)) {
      const std::string& name = node->name();
      const Array& array = variables_.at(name);
      const Sizes wanted = sizes_of(graph_.type(node->outputs[0]).shape);
      if (array.shape() != wanted) {
        throw Error(Code::execution, fmt::format("`{}` must be {}, but is {}", name,
                                                 to_string(wanted), to_string(array.shape())));
      }
      tensors.emplace(name, array);
    }
    return tensors;
  }

  Graph graph_;
  Arrays& variables_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Array> results_;
};

class ReferenceBackend : public Backend {
 public:
  bool keeps(const Graph& /*graph*/, const Node& /*node*/) const override { return false; }

  std::unique_ptr<Program> compile(const Graph& graph) override {
    return std::make_unique<ReferenceProgram>(graph, *variables_);
  }

  std::unique_ptr<Backend> sibling() const override {
    return std::make_unique<ReferenceBackend>(*this);
  }

  void write(std::string_view variable, const Array& values) override {
    variables_->insert_or_assign(std::string(variable), values);
  }

  Array read(std::string_view variable) const override {
    return variables_->at(std::string(variable));
  }

 private:
  std::shared_ptr<Arrays> variables_ = std::make_shared<Arrays>();
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace dagweft
