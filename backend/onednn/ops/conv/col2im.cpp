#include <dagweft/backend/onednn/ops/conv/col2im.hpp>

#include <dagweft/backend/onednn/ops/matmul/products.hpp>
#include <dagweft/backend/onednn/ops/window.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft::onednn {
namespace {

constexpr int64_t narrow_channels = 8;
constexpr int64_t wide_channels = 16;

/// Whether col2im applies, and its table of one sample's products stays small compared with the
/// activations.
bool is_linkable(const Geometry& geometry) {
  return geometry.groups == 1 && geometry.taps() > 1 &&
         geometry.output_places() * geometry.taps() <= 1 << 22;
}

bool is_strided(const Geometry& geometry) { return product(geometry.stride) > 1; }

/// The channels of the wide side outermost, and then [kernel..., narrow].
Layout by_wide_channel(int64_t rank, int64_t wide_axis) {
  Layout layout = axis_range(1, rank);
  layout.front() = wide_axis;
  layout.push_back(1 - wide_axis);
  return layout;
}

/// Of a convolution's input and output, the narrow side has few channels and the wide side many.
/// There is one product for each position of the wide side and each tap.
class Col2ImSides {
 public:
  Col2ImSides(const Geometry& geometry, bool narrow_output)
      : narrow_(narrow_output ? geometry.output : geometry.input),
        wide_(narrow_output ? geometry.input : geometry.output),
        taps_(geometry.taps()),
        owners_(places(wide_) * taps_, no_owner) {
    for (const Link& link : geometry.links(geometry.rank() - 2)) {
      const int64_t wide = narrow_output ? link.input : link.output;
      owners_[wide * taps_ + link.tap] =
          static_cast<int32_t>(narrow_output ? link.output : link.input);
    }
  }

  BufferView add_products(PlanBuilder& plan) const {
    return plan.add_tensor({{wide_[0], places(wide_), taps_ * narrow_[1].size}}, plain_layout(3));
  }

  /// The table that sums the products into the narrow side.
  WindowTable summing() const {
    Windows sums(places(narrow_));
    for (int64_t product = 0; product < std::ssize(owners_); ++product) {
      if (owners_[product] != no_owner) sums[owners_[product]].push_back({product});
    }
    return table_of(sums, std::ssize(owners_), narrow_[1].size);
  }

  WindowTable spreading() const {
    WindowTable table{.input_places = places(narrow_), .width = narrow_[1].size};
    for (const int32_t owner : owners_) {
      if (owner != no_owner) table.add_tap(owner);
      table.end_window();
    }
    return table;
  }

 private:
  static constexpr int32_t no_owner = -1;
  static int64_t places(const Shape& shape) { return product(std::span(shape).subspan(2)).size; }

  Shape narrow_;
  Shape wide_;
  int64_t taps_;
  std::vector<int32_t> owners_;  ///< For each product, the narrow place that sums it.
};

void add_window_task(PlanBuilder& plan, const char* name, WindowTable table,
                     const BufferView& source, const BufferView& target,
                     const std::optional<BufferView>& bias = std::nullopt) {
  Task task = window_sum_task(plan, std::move(table), source.shape[0], source, target, bias);
  task.name = name;
  plan.add(std::move(task));
}

void add_col2im(Lowering& lowering, const Node& node, const Col2ImSides& sides,
                const BufferView& source, const BufferView& matrix,
                const std::optional<BufferView>& bias) {
  const BufferView products = sides.add_products(lowering.plan);
  add_row_product(lowering, node, {source, matrix, false}, products);
  add_window_task(lowering.plan, "sum_taps", sides.summing(), products,
                  lowering.define(node.outputs[0], source.layout), bias);
}

}  // namespace

// Only without a stride, since with one most of the products would go unused.
bool has_few_output_channels(const Geometry& geometry) {
  return is_linkable(geometry) && !is_strided(geometry) &&
         geometry.output[1].size < narrow_channels && geometry.input[1].size >= wide_channels;
}

// oneDNN's strided kernel is slow for few input channels, whatever the number of output channels.
bool has_few_input_channels(const Geometry& geometry) {
  if (!is_linkable(geometry)) return false;
  if (is_strided(geometry)) return geometry.input[1].size < wide_channels;
  return geometry.input[1].size < narrow_channels && geometry.output[1].size >= wide_channels;
}

void add_col2im_forward(Lowering& lowering, const Node& node, const Geometry& geometry,
                        const BufferView& x, const std::optional<BufferView>& bias) {
  const BufferView matrix = lowering.tensor(node.inputs[1], by_wide_channel(geometry.rank(), 1));
  add_col2im(lowering, node, Col2ImSides(geometry, true), x, matrix, bias);
}

void add_col2im_input_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                           const BufferView& gradient) {
  const BufferView matrix = lowering.tensor(node.inputs[1], by_wide_channel(geometry.rank(), 0));
  add_col2im(lowering, node, Col2ImSides(geometry, false), gradient, matrix, std::nullopt);
}

void add_col2im_weight_grad(Lowering& lowering, const Node& node, const Geometry& geometry,
                            const BufferView& gradient, const BufferView& x) {
  const Col2ImSides sides(geometry, true);
  const BufferView spread = sides.add_products(lowering.plan);
  add_window_task(lowering.plan, "spread_taps", sides.spreading(), gradient, spread);
  add_dense_weight_grad(lowering, node, x, spread,
                        lowering.define(node.outputs[0], by_wide_channel(geometry.rank(), 1)));
}

}  // namespace dagweft::onednn
