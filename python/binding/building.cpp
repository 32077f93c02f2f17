// Tensors, blocks, and what models have in common with blocks.

#include "binding.hpp"

namespace dagweft::python {
namespace {

using namespace nb::literals;

option::Dims dims_from(nb::handle shape) {
  option::Dims dims;
  dims.json = json_from(shape);
  return dims;
}

DType dtype_named(const std::string& name) {
  for (const DType dtype : {DType::float32, DType::int32, DType::boolean}) {
    if (name == to_string(dtype)) return dtype;
  }
  throw Error(Code::invalid_value, "there is no type `" + name + "`", {},
              "the types are `float32`, `int32` and `bool`");
}

nb::list shape_of(const Tensor& tensor) {
  nb::list dims;
  for (const Dim& dim : tensor.shape())
    dims.append(dim.fixed() ? nb::cast(dim.size) : nb::cast(to_string(dim)));
  return dims;
}

/// `op` is an op's name, a block, or the name of a block and the file that it is in.
Op op_from(nb::handle op, const nb::dict& attributes, CallSite site) {
  Object given = json_from(attributes).object();
  if (nb::isinstance<Block>(op)) return nb::cast<Block&>(op).seal(site).with(given, site);
  if (nb::isinstance<nb::str>(op)) return {nb::cast<std::string>(op), given};
  return {nb::cast<std::string>(op[0]), given, std::make_shared<const Json>(json_from(op[1]))};
}

Tensors call_op(nb::handle op, const nb::list& inputs, const nb::dict& attributes) {
  const CallerLine line;
  std::vector<Argument> arguments;
  for (const nb::handle input : inputs) {
    if (nb::isinstance<Tensor>(input)) {
      arguments.emplace_back(nb::cast<Tensor>(input));
    } else {
      arguments.emplace_back(0).number = json_from(input);
    }
  }
  return call(op_from(op, attributes, line), arguments, line);
}

/// `Module` cannot be destroyed by itself, so each of its classes gets the methods.
template <class Kind>
nb::class_<Kind> bind_module(nb::module_& module, const char* name) {
  return nb::class_<Kind>(module, name)
      .def("input",
           [](Kind& self, std::string_view input, nb::handle shape, const std::string& dtype) {
             return self.input(input, dims_from(shape), dtype_named(dtype), CallerLine());
           })
      .def(
          "parameter",
          [](Kind& self, std::string_view parameter, nb::handle shape, nb::handle init) {
            return self.parameter(parameter, dims_from(shape), json_from(init), CallerLine());
          },
          "name"_a, "shape"_a, "init"_a.none())
      .def("constant",
           [](Kind& self, const Data& data) {
             const Arrays one = data.copies();
             return self.constant(one.begin()->first, one.begin()->second, CallerLine());
           })
      .def("var",
           [](Kind& self, std::string_view var, nb::handle value) {
             return self.var(var, json_from(value), CallerLine()).text;
           })
      .def("output", [](Kind& self, const Tensor& tensor) { self.output(tensor, CallerLine()); })
      .def("add",
           [](Kind& self, nb::handle op, const nb::dict& attributes) {
             const CallerLine line;
             return self.add(op_from(op, attributes, line), line);
           })
      .def("tensor",
           [](Kind& self, std::string_view tensor) { return self.tensor(tensor, CallerLine()); })
      .def("nodes", [](Kind& self) { return self.nodes(); })
      .def("outputs", [](Kind& self) { return self.outputs(); })
      .def("text", [](Kind& self) { return to_string(self); });
}

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def("name", &Tensor::name)
      .def("shape", shape_of)
      .def("dtype", [](const Tensor& self) { return std::string(to_string(self.dtype())); })
      .def("inputs", &Tensor::inputs)
      .def("named",
           [](const Tensor& self, std::string_view name) { self.named(name, CallerLine()); })
      .def("share",
           [](const Tensor& self, const Tensor& owner) { self.share(owner, CallerLine()); })
      .def("after",
           [](const Tensor& self, const Tensor& other) { self.after(other, CallerLine()); })
      .def("trainable",
           [](const Tensor& self, bool learns) { self.trainable(learns, CallerLine()); })
      .def("set_requires_grad", [](const Tensor& self, bool required) {
        self.set_requires_grad(required, CallerLine());
      });
}

}  // namespace

void bind_building(nb::module_& module) {
  bind_tensor(module);
  bind_module<Block>(module, "Block")
      .def_static("named", [](std::string_view name) { return Block(name, CallerLine()); })
      .def("shapeless_input",
           [](Block& self, std::string_view name) { return self.input(name, CallerLine()); });
  nb::class_<Model> model = bind_module<Model>(module, "Model");
  bind_model(model);
  module.def("call", call_op);
}

}  // namespace dagweft::python
