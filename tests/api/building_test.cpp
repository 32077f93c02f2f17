#include <doctest/doctest.h>

#include <cmath>
#include <sstream>

#include <dagweft/dagweft.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/tests/paths.hpp>
#include <dagweft/tests/scratch.hpp>

namespace dagweft {
namespace {

using doctest::Contains;

std::string names_of(const Tensors& tensors) {
  std::string text;
  for (const Tensor& tensor : tensors) text += (text.empty() ? "" : " ") + tensor.name();
  return text;
}

std::string shape_of(const Tensor& tensor) { return to_string(tensor.type()); }

Contains at_line(int line) {
  return Contains(("building_test.cpp:" + std::to_string(line) + "\n").c_str());
}

Block doubling_block() {
  Block block("doubling");
  block.append(op::Linear{.out_features = block.var("width", 4)}, {"left"}).named("fc");
  block.append(op::Add(), {"fc", "right"}).named("total");
  block.append(op::Tanh(), {"fc"}).named("bounded");
  return block.seal();
}

TEST_CASE("api: a tensor tells all about itself") {
  Model model;
  const Tensor x = model.input("x", {"batch", 4});
  const Tensor gain = model.parameter("gain", {4}, "ones");
  const Tensor mask =
      model.constant("mask", Array({4}, std::vector<int32_t>{1, 0, 1, 0}, DType::boolean));
  const Tensor hidden = where(mask, x, 0);
  const Tensor y = (hidden * gain).after(relu(x));

  CHECK(y.name() == "mul_0");
  CHECK(shape_of(y) == "[batch, 4]");
  CHECK((x > 0).dtype() == DType::boolean);
  CHECK(x.kind() == TensorKind::input);
  CHECK(gain.kind() == TensorKind::parameter);
  CHECK(mask.kind() == TensorKind::constant);
  CHECK((x.is_leaf() && !y.is_leaf() && !x.creator()));
  CHECK(y.creator()->name == "mul");
  CHECK(names_of(y.inputs()) == "where_0 gain");
  CHECK(names_of(x.consumers()) == "where_0 relu_0 gt_0");
  CHECK(names_of(y.control_dependencies()) == "relu_0");

  CHECK((y.requires_grad() && !hidden.requires_grad()));
  gain.set_requires_grad(false);
  CHECK_FALSE(y.requires_grad());
  x.set_requires_grad(true);
  CHECK(hidden.requires_grad());
  CHECK_THROWS_WITH(y.set_requires_grad(false), Contains("neither a parameter nor a float input"));
}

TEST_CASE("api: functions have several outputs, and options of every kind") {
  Model model;
  const Tensor x = model.input("x", {"batch", "time", 6});
  const auto [output, h_n, c_n] = lstm(x, {.hidden_size = 5, .bidirectional = true});
  CHECK(c_n.name() == "lstm_0:c_n");
  CHECK(shape_of(h_n) == "[2, batch, 5]");
  CHECK(output.output("h_n") == h_n);

  const Tensors parts = split(output, {.split_size_or_sections = {3, 7}, .dim = -1});
  CHECK(parts.at(1).name() == "split_0:1");
  CHECK(shape_of(concat({parts[1], x}, {.dim = 2})) == "[batch, time, 13]");
  const Tensor image = reshape(x, {.shape = {"batch", 1, "time", 6}});
  CHECK(shape_of(conv2d(image, {.out_channels = 2, .kernel_size = 3, .padding = "same"})) ==
        "[batch, 2, time, 6]");
  CHECK(shape_of(cast(x, {.dtype = DType::int32}) + 1) == "int32 [batch, time, 6]");
  const Tensor filtered = conv2d(image, {.out_channels = 1, .kernel_size = {100, 1}});
  CHECK(shape_of(filtered + mean(image)) == "[batch, 1, time - 99, 6]");
  CHECK(shape_of(x + slice(output, {.dim = 2, .end = 6})) == "[batch, time, 6]");
  static_assert(!std::is_default_constructible_v<op::Linear>);
  static_assert(!std::is_convertible_v<double, option::Integer>);
}

TEST_CASE("api: an error points at the caller's line, and adds nothing") {
  Model model;
  const Tensor x = model.input("x", {"batch", 4});
  const Tensor wide = linear(x, {.out_features = 8});
  CHECK_THROWS_WITH(x + wide, at_line(__LINE__));
  CHECK_THROWS_WITH(x + wide, Contains("give `linear_0` 4 out_features"));
  CHECK_THROWS_WITH(dropout(x, {.p = 2}), at_line(__LINE__));
  CHECK_THROWS_WITH(call({"rleu"}, {x}), Contains("did you mean `relu`?"));
  CHECK_THROWS_WITH(model.input("x", {1}), at_line(__LINE__));
  CHECK_THROWS_WITH(model.input("y", {-1}), Contains("at least 1"));
  CHECK_THROWS_WITH(x + Model().input("z", {4}), Contains("belongs to another model"));
  CHECK_THROWS_WITH(relu(Tensor()), Contains("this tensor is empty"));
  CHECK_THROWS_WITH(x.repeat(2), Contains("`x` is no node"));
  CHECK(names_of(model.nodes()) == "linear_0");
  CHECK(render(model.check()) == "");

  const int line = (model.configure({.epochs = 0}), __LINE__);
  CHECK(render(model.check()).c_str() == at_line(line));
}

TEST_CASE("api: renaming follows every use") {
  Model model;
  const Tensor x = model.input("x", {"batch", 4});
  const Tensor first = linear(x, {.out_features = 4});
  const Tensor loss = mean(linear(first, {.out_features = 4}).share(first));
  model.output(first);
  model.add_loss(loss);
  x.named("features");
  first.named("fc");
  loss.named("total");
  CHECK(to_string(model) == R"(model
  features = input(shape=["batch", 4]) -> [batch, 4]
  fc = linear(features, out_features=4) -> [batch, 4]
  linear_1 = linear(fc, out_features=4, share="fc") -> [batch, 4]
  total = mean(linear_1) -> []
  return fc
  minimize total
)");
}

TEST_CASE("api: nodes are wired in any order, and a join is never guessed") {
  Model model;
  const Tensor last = model.add(op::Relu()).named("last");
  const Tensor left = model.add(op::Linear{.out_features = 3}).named("left");
  const Tensor x = model.input("x", {"batch", 3});
  model.connect(left, last);
  CHECK_THROWS_WITH(last.shape(), Contains("`linear` takes 1 input"));
  model.connect(x, last);
  model.connect(x, left);
  CHECK_THROWS_WITH(last.shape(), Contains("nothing says how they are joined"));

  model.join(last, Join::concat(1));
  CHECK(shape_of(last) == "[batch, 6]");
  model.connect(left, last);
  model.join(last, Join::add());
  CHECK(shape_of(last) == "[batch, 3]");
  CHECK(names_of(model.nodes()) == "last left");
  CHECK(names_of(model.nodes(Order::topological)) == "left last");
  CHECK(names_of(model.outputs()) == "last");

  model.connect(last, left);
  model.join(left, Join::add());
  CHECK_THROWS_WITH(model.nodes(Order::topological), Contains("nodes form a cycle"));
}

TEST_CASE("api: a block infers its inputs and outputs, and hides the rest") {
  const Block block = doubling_block();
  CHECK(block.input_names() == std::vector<std::string>{"left", "right"});
  CHECK(names_of(block.outputs()) == "total bounded");

  Model model;
  const Tensor x = model.input("x", {"batch", 4});
  const Tensors outputs = call(block.with({{"name", "a"}}), {x, x});
  CHECK(names_of(outputs) == "a a:bounded");
  CHECK_THROWS_WITH(model.tensor("a.fc"), Contains("nothing is named"));
  CHECK_THROWS_WITH(call(block.with({{"width", 5}}), {x, x}),
                    Contains("a use of block `doubling`"));
  CHECK(shape_of(block({outputs[1], 2})) == "[batch, 4]");
  CHECK(model.parameter_names() == std::vector<std::string>{"a.fc.weight", "a.fc.bias",
                                                            "doubling_0.fc.weight",
                                                            "doubling_0.fc.bias"});
}

TEST_CASE("api: a sealed block refuses edits, and its clone takes them") {
  Block chain("chain");
  chain.append(op::Linear{.out_features = 2});
  chain.append(op::Tanh());
  Model model;
  const Tensor x = model.input("x", {"batch", 4});
  CHECK_THROWS_WITH(chain(x), Contains("is not sealed"));
  chain.seal();
  CHECK_THROWS_WITH(chain.append(op::Relu()), at_line(__LINE__));
  CHECK_THROWS_WITH(chain.nodes()[0].trainable(false), Contains("is sealed"));

  Block longer = chain.clone("longer");
  longer.insert(1, chain);
  CHECK(to_string(longer.seal()) == R"(block longer
  block chain
    input = input()
    linear_0 = linear(input, out_features=2)
    tanh_0 = tanh(linear_0)
    return tanh_0
  input = input()
  linear_0 = linear(input, out_features=2)
  chain_0 = chain(linear_0)
  tanh_0 = tanh(chain_0)
  return tanh_0
)");
  CHECK(shape_of(longer(chain(x))) == "[batch, 2]");
  Block namesake("chain");
  namesake.append(op::Relu());
  CHECK_THROWS_WITH(namesake.seal()(x), Contains("two different blocks"));
}

TEST_CASE("api: a model serves as a block, without its loss") {
  Model inner;
  const Tensor logits = linear(inner.input("x", {"batch", 4}), {.out_features = 3});
  inner.add_loss(cross_entropy(logits, inner.input("label", {"batch"}, DType::int32)));
  Block block("classifier", inner);
  CHECK(block.seal().input_names() == std::vector<std::string>{"x"});
  CHECK(block.is_supported_by(*make_onednn_backend()));
  CHECK(inner.is_supported_by(*make_reference_backend()));
  CHECK(shape_of(block(Model().input("tokens", {"batch", 7, 2}))) == "[batch, 7, 3]");
}

TEST_CASE("api: a backend that refuses the graph does not support it") {
  struct Refusing : Backend {
    bool keeps(const Graph&, const Node&) const override { return false; }
    std::unique_ptr<Program> compile(const Graph&) override { throw Error("no kernel"); }
    std::unique_ptr<Backend> sibling() const override { return nullptr; }
    void write(std::string_view, const Array&) override {}
    Array read(std::string_view) const override { return Array(); }
  } backend;
  Model model;
  relu(model.input("x", {3}));
  CHECK_FALSE(model.is_supported_by(backend));
}

TEST_CASE("api: from C++ to JSON and back loses nothing") {
  Model model("all");
  const Tensor x = model.input("x", {"batch", model.var("width", 4)}).set_requires_grad(true);
  const Tensor limit = model.constant("limit", Array({2}, std::vector<float>{0.1F, -INFINITY}));
  const Tensor h =
      doubling_block()({x, x}).recompute().init("fc.bias", "zeros").description("a \"use\"");
  const Tensor head = model.add(op::Linear{.out_features = 2}).trainable(false).debug();
  model.connect(h, head);
  model.connect(x, head);
  model.join(head, Join::concat(1));
  model.add_loss(mean(maximum(head, limit)), 0.25);
  model.add_loss(mean(where(h > 0, h, -INFINITY)));
  model.output(h.output("bounded"));
  model.set("train.optimizer.type", "sgd");

  const std::string text = to_pretty_string(model.document().root);
  const Model read(Document{parse_json({"all.json", text})});
  CHECK(to_pretty_string(read.document().root) == text);
  CHECK(to_json(build_network(read.document()).graph)["nodes"] ==
        to_json(build_network(model.document()).graph)["nodes"]);
  CHECK(read.tensor("x").requires_grad());
}

TEST_CASE("api: a model from a file can be looked at and built on") {
  Model model = Model::load(paths::checkout() + "/tests/ir/model/sound/everything.json");
  CHECK(names_of(model.tensor("dropout_0").inputs()) == "norm");
  CHECK(names_of(model.tensor("pair:right").consumers()) == "joined");
  model.tensor("pair").named("twins");
  model.output(argmax(model.tensor("logits"), {.dim = 1}));
  CHECK(names_of(model.outputs()) == "logits rnn:h_n argmax_0");
  CHECK(render(model.check()) == "");
}

TEST_CASE(
    "api: arrays come from any usual numbers, and all that a newcomer prints can be printed") {
  const Array floats({2, 2}, {1, 2.5, 3, 4});
  CHECK(Array({2, 2}, std::vector{1.0, 2.5, 3.0, 4.0}) == floats);
  CHECK(Array({1}, std::vector<int64_t>{7}) == Array({1}, std::vector{7}));
  CHECK_THROWS_AS(Array({1}, std::vector{int64_t{1} << 40}), Error);
  CHECK_THROWS_WITH(floats.ints(), doctest::Contains("`floats()`"));
  CHECK_THROWS_WITH(Object()["los"].number(), doctest::Contains("missing"));

  Model model;
  const Tensor y = 0.9F * model.input("x", {"batch", 4});
  std::ostringstream out;
  out << floats << Array({20}, DType::int32) << y.shape() << Object{{"a", 1}} << model.check()
      << model;
  CHECK(out.str().starts_with(
      R"([[1, 2.5], [3, 4]][0, 0, 0, 0, ..., 0, 0, 0, 0][batch, 4]{"a": 1})"));
  CHECK(out.str().find("mul(0.9, x)") != std::string::npos);
}

TEST_CASE("api: a model draws itself, and asks for a loss in its own words") {
  const testing::Scratch folder;
  Model model;
  linear(model.input("x", {"batch", 4}), {.out_features = 2}).named("head");
  model.draw(folder / "model.dot");
  CHECK(read_file(folder / "model.dot").find("head") != std::string::npos);
  CHECK_THROWS_WITH(model.draw(folder / "model.jpg"), doctest::Contains(".svg"));
  CHECK_THROWS_WITH(model.fit(), doctest::Contains("add_loss"));
}

}  // namespace
}  // namespace dagweft
