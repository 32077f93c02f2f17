#include <dagweft/backend/onednn/lowering/plan_builder.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include <dagweft/backend/onednn/kernels/reducers.hpp>
#include <dagweft/backend/onednn/lowering/contents.hpp>
#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/onednn/lowering/updates.hpp>
#include <dagweft/backend/onednn/primitives/reorder.hpp>
#include <dagweft/backend/onednn/schedule/buffer_assignment.hpp>
#include <dagweft/backend/planner.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

/// In elements. Splitting less work than this saves no more time than the extra barrier costs.
constexpr double least_shared_work = 8192;

Kernel reduce_copies(Reducer reducer, const Buffer& parts, int64_t row_elements) {
  const int64_t spacing = copy_spacing(parts) / float_bytes;
  return {[=, copies = parts.copies](const Slice& slice) {
    const float* first = slice.floats(0) + slice.first * row_elements;
    float* total = slice.floats(1);
    for (int copy = 1; copy < copies; ++copy) {
      reducer.combine(copy == 1 ? first : total, first + copy * spacing, total,
                      slice.rows * row_elements);
    }
  }};
}

/// Scattered writes wait for each line in turn, so a target that fits in the cache is first fetched
/// in order.
void claim_lines(std::byte* target, int64_t bytes) {
  if (bytes > core_cache_bytes() / 2) return;
  for (int64_t done = 0; done < bytes; done += cache_line_bytes) target[done] = {};
}

std::string layout_letters(const Layout& layout) {
  std::string letters;
  for (const int64_t axis : layout) letters += static_cast<char>('a' + axis);
  return layout.size() > 1 ? letters : "";
}

/// A task of the update that reads only the step's scalars, such as Adam's bias correction, serves
/// every weight. Profiles therefore attribute it to no node.
void disown_common_tasks(Plan& plan) {
  std::vector<bool> is_common(plan.buffers.size());
  const auto is_own = [&](const TaskOperand& operand) {
    return !operand.written && !is_common[operand.buffer];
  };
  for (Task& task : plan.tasks) {
    if (task.origins.empty()) continue;
    const bool reads = !std::ranges::all_of(task.operands, &TaskOperand::written);
    if (task.origins[0].phase == Phase::update && reads &&
        std::ranges::none_of(task.operands, is_own)) {
      task.origins = {{nullptr, Phase::update}};
    }
    for (const TaskOperand& operand : task.operands) {
      if (operand.written) is_common[operand.buffer] = !task.origins[0].origin;
    }
  }
}

}  // namespace

bool divides_evenly(int64_t rows, int threads) { return 4 * round_up(rows, threads) <= 5 * rows; }

BufferId PlanBuilder::add_buffer(const Buffer& buffer) {
  plan_.buffers.push_back(buffer);
  history_.emplace_back();
  return plan_.buffers.size() - 1;
}

BufferView PlanBuilder::add_tensor(const TensorType& type, Layout layout, std::byte* address) {
  const BufferId id = add_buffer({.bytes = type.bytes(), .address = address, .layout = layout});
  return {type, id, std::move(layout)};
}

BufferView PlanBuilder::add_constant(const std::shared_ptr<const Array>& values) {
  plan_.constants.push_back(values);
  // No task writes to it: only the buffers of variables are ever assigned.
  return add_tensor({fixed_shape(values->shape()), values->dtype()},
                    plain_layout(std::ssize(values->shape())),
                    const_cast<std::byte*>(values->bytes().data()));
}

bool PlanBuilder::shares_evenly(int64_t rows) const { return divides_evenly(rows, threads()); }

Split PlanBuilder::split_by(const Dim& leading, double work) const {
  if (leading.is_multiple_of(batch_name)) return {Split::Kind::batch, batch_size_};
  if (leading.size == 1 || work < least_shared_work) return {};
  // Many threads take a long axis in whole vectors. A matrix is then split alike by the products
  // that take its rows as columns, and by its update.
  const int64_t vectors = leading.size % widest_vector == 0 ? leading.size / widest_vector : 1;
  const bool by_vectors =
      threads() >= many_threads && vectors >= (vectors % threads() == 0 ? 4 : 8) * threads();
  return {Split::Kind::rows, by_vectors ? vectors : leading.size};
}

Split PlanBuilder::split_anywhere(const Shape& in_memory) const {
  constexpr int64_t enough_rows = 32;
  // Where samples are cut, take the rows that products and norms take, to need no barrier there.
  const bool by_last_rows = threads() > 2 && !has_enough_samples() && in_memory.size() > 2 &&
                            in_memory[0].is_multiple_of(batch_name);
  Dim leading;
  for (const Dim& dim : in_memory) {
    const bool is_enough =
        leading.size >= enough_rows && (!by_last_rows || &dim == &in_memory.back());
    if (is_enough || leading.is_multiple_of(batch_name)) break;
    leading = leading.size == 1 && has_enough_samples() ? dim : Dim(leading.size * dim.size);
  }
  return split_by(leading, static_cast<double>(product(in_memory).size));
}

void PlanBuilder::add(Task task) {
  if (task.origins.empty()) task.origins = {provenance};
  if (!task.recipe.empty()) {
    const std::string& source = buffer(task.operands[0].buffer).contents;
    set_contents(task.operands[1].buffer, derived_contents(task.recipe, {&source, 1}));
  }
  for (const TaskOperand& operand : task.operands) touch(tasks_.size(), operand);
  add_deferred([task = std::move(task)](const auto& /*needed*/) { return task; });
}

BufferView PlanBuilder::reorder(const BufferView& source, const Layout& layout) {
  const BufferView target = add_tensor(source, layout);
  const auto outermost = [](const BufferView& tensor) {
    return *std::ranges::find_if(tensor.layout,
                                 [&](int64_t axis) { return tensor.size(axis) > 1; });
  };
  const int64_t axis = outermost(target);
  const Split split = split_by(target.shape[axis], static_cast<double>(target.elements()));
  const bool rows_match = axis == outermost(source);
  const auto make = [=, threads = threads()](int64_t rows) -> Kernel {
    Sizes sizes = sizes_of(source.shape);
    const int64_t per_row = sizes[axis] / split.extent;
    sizes[axis] = rows * per_row;
    const Primitive copy =
        make_reorder(sizes, source.dtype, source.strides(), target.strides(), threads);
    const int64_t step = rows_match ? 0 : per_row * source.strides()[axis] * size_of(source.dtype);
    const int64_t bytes = product(sizes) * size_of(source.dtype);
    return {[=](const Slice& slice) {
              claim_lines(slice.bytes(1), bytes);
              copy(slice.thread, slice.scratch,
                   {slice.bytes(0) + slice.first * step, slice.bytes(1)});
            },
            copy.scratch_bytes, copy.implementation};
  };
  add({.name = "reorder",
       .split = split,
       .operands = {rows_match ? reads(source) : reads_whole(source), writes(target)},
       .make_kernel = make,
       .recipe = fmt::format("reorder {} {} {}", sizes_of(source.shape), source.layout, layout),
       .layout = layout_letters(source.layout) + " → " + layout_letters(layout)});
  return target;
}

BufferView PlanBuilder::in_precision(const BufferView& source, Precision precision) {
  return precision == Precision::f32 ? source : bf16.copy_of(source);
}

TaskOperand PlanBuilder::partial(const BufferView& total, const Split& split) {
  const int copies = workers(split, threads());
  const BufferId parts =
      copies == 1
          ? total.buffer
          : add_buffer(
                {.bytes = buffer(total.buffer).bytes, .copies = copies, .layout = total.layout});
  return {parts, Access::partial, true};
}

void PlanBuilder::combine(const TaskOperand& parts, const BufferView& total, OpId reduction) {
  if (parts.buffer == total.buffer) return;
  Split split = split_anywhere(total.in_memory());
  // Many copies of a small gradient are still too much for one thread.
  constexpr int64_t piece = 64;
  const int64_t additions = total.elements() * buffer(parts.buffer).copies;
  if (split.kind == Split::Kind::single && total.elements() >= 16 * piece &&
      additions > 2 * static_cast<int64_t>(least_shared_work) && threads() > 2) {
    split = {Split::Kind::rows, total.elements() / std::gcd(total.elements(), piece)};
  }
  add({.name = "combine",
       .split = split,
       .operands = {{parts.buffer, Access::whole}, writes(total)},
       .make_kernel = [reducer = find_reducer(reduction), copies = buffer(parts.buffer),
                       row = total.elements() / split.extent](int64_t) {
         return reduce_copies(reducer, copies, row);
       }});
}

size_t PlanBuilder::add_deferred(DeferredTask deferred) {
  tasks_.push_back(std::move(deferred));
  return tasks_.size() - 1;
}

void PlanBuilder::touch(size_t task, const TaskOperand& operand) {
  History& history = history_[operand.buffer];
  if (operand.written) {
    history.writer = task;
  } else {
    history.last_reader = std::max(history.last_reader, task);
  }
}

size_t PlanBuilder::postpone(size_t task, const std::vector<TaskOperand>& operands) {
  for (const TaskOperand& operand : operands) touch(tasks_.size(), operand);
  return add_deferred(std::exchange(tasks_[task], nullptr));
}

bool PlanBuilder::is_ready_for(BufferId buffer, size_t task) const {
  return history_[buffer].writer < task;
}

bool PlanBuilder::is_read_after(BufferId buffer, size_t task) const {
  return history_[buffer].last_reader > task;
}

BufferId PlanBuilder::copy_of(BufferId source) {
  const BufferId target = add_buffer({.bytes = buffer(source).bytes});
  add(copy_task(plan_, source, target));
  return target;
}

void PlanBuilder::complete_tasks(const Replacements& replacements) {
  std::vector<bool> needed(plan_.buffers.size());
  for (const BufferId output : plan_.outputs) needed[output] = true;
  for (const auto& [value, variable] : replacements) needed[value] = true;
  const auto is_wanted = [&](const TaskOperand& operand) {
    return operand.written && needed[operand.buffer];
  };
  for (const DeferredTask& deferred : tasks_ | std::views::reverse) {
    if (!deferred) continue;
    Task task = deferred(needed);
    const auto result = std::ranges::find_if(task.operands, is_wanted);
    if (result == task.operands.end()) continue;
    if (task.layout.empty()) task.layout = layout_letters(buffer(result->buffer).layout);
    for (const TaskOperand& operand : task.operands) needed[operand.buffer] = true;
    plan_.tasks.push_back(std::move(task));
  }
  std::ranges::reverse(plan_.tasks);
}

Plan PlanBuilder::finish(const std::vector<BufferView>& outputs,
                         const std::vector<Assignment>& updates) {
  // A variable's old value must be copied before the variable changes.
  const auto apart = [&](BufferId id) { return buffer(id).address ? copy_of(id) : id; };
  for (const BufferView& output : outputs) plan_.outputs.push_back(apart(output.buffer));
  Replacements replacements;
  for (const auto& [variable, value] : updates) {
    const bool taken = replacements.contains(value.buffer);
    replacements[taken ? copy_of(value.buffer) : apart(value.buffer)] = variable.buffer;
  }
  complete_tasks(replacements);
  disown_common_tasks(plan_);
  assign_variables(plan_, replacements);
  mark_setup(plan_);
  return std::move(plan_);
}

}  // namespace dagweft::onednn
