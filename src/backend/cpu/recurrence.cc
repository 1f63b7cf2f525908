// A float32 recurrent layer and its gradient on oneDNN.

#include "ir/recurrence.h"

#include <cstring>
#include <utility>

#include "backend/cpu/onednn.h"

namespace mxrt::cpu {
namespace {

using ir::Cell;
using Tag = dnnl::memory::format_tag;

constexpr int64_t kAlignment = 64;
constexpr auto kOnward = dnnl::rnn_direction::unidirectional_left2right;

/// One layer as oneDNN describes it.
struct Layer {
  explicit Layer(const ir::RecurrenceSizes& s)
      : sizes(s),
        x({s.steps, s.batch, s.inputs}, kFloat, Tag::tnc),
        y({s.steps, s.batch, s.units}, kFloat, Tag::tnc),
        state({1, 1, s.batch, s.units}, kFloat, Tag::ldnc),
        memory(s.cell == Cell::kLstm ? state : Layout()),
        bias({1, 1, ir::bias_count(s.cell), s.units}, kFloat, Tag::ldgo) {}

  /// Operand 1 or 2.
  Layout weight(int operand, Tag tag) const {
    const int64_t columns = operand == 1 ? sizes.inputs : sizes.units;
    return {{1, 1, columns, ir::gate_count(sizes.cell), sizes.units}, kFloat, tag};
  }
  dnnl::algorithm activation() const {
    return sizes.cell == Cell::kTanh ? dnnl::algorithm::eltwise_tanh
                                     : dnnl::algorithm::eltwise_relu;
  }

  /// Calls `use` with the description, whose type depends on the cell.
  template <class Use>
  dnnl::primitive_desc with_forward(dnnl::prop_kind kind, const Use& use) const {
    const Layout w = weight(1, Tag::any);
    const Layout r = weight(2, Tag::any);
    const dnnl::primitive_attr own = with_own_scratch();
    if (sizes.cell == Cell::kLstm) {
      return use(dnnl::lstm_forward::primitive_desc(engine(), kind, kOnward, x, state, memory, w, r,
                                                    bias, y, state, memory, own));
    }
    if (sizes.cell == Cell::kGru) {
      return use(dnnl::lbr_gru_forward::primitive_desc(engine(), kind, kOnward, x, state, w, r,
                                                       bias, y, state, own));
    }
    return use(dnnl::vanilla_rnn_forward::primitive_desc(engine(), kind, activation(), kOnward, x,
                                                         state, w, r, bias, y, state, own));
  }
  dnnl::primitive_desc forward(bool training) const {
    return with_forward(
        training ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference,
        [](const dnnl::primitive_desc& description) { return description; });
  }
  dnnl::primitive_desc backward() const {
    const Layout w = weight(1, Tag::any);
    const Layout r = weight(2, Tag::any);
    const dnnl::primitive_attr own = with_own_scratch();
    constexpr auto kKind = dnnl::prop_kind::backward;
    return with_forward(dnnl::prop_kind::forward_training, [&]<class Hint>(const Hint& hint) {
      if constexpr (std::is_same_v<Hint, dnnl::lstm_forward::primitive_desc>) {
        return dnnl::lstm_backward::primitive_desc(engine(), kKind, kOnward, x, state, memory, w, r,
                                                   bias, y, state, memory, x, state, memory, w, r,
                                                   bias, y, state, memory, hint, own);
      } else if constexpr (std::is_same_v<Hint, dnnl::lbr_gru_forward::primitive_desc>) {
        return dnnl::lbr_gru_backward::primitive_desc(engine(), kKind, kOnward, x, state, w, r,
                                                      bias, y, state, x, state, w, r, bias, y,
                                                      state, hint, own);
      } else {
        return dnnl::vanilla_rnn_backward::primitive_desc(engine(), kKind, activation(), kOnward, x,
                                                          state, w, r, bias, y, state, x, state, w,
                                                          r, bias, y, state, hint, own);
      }
    });
  }

  ir::RecurrenceSizes sizes;
  Layout x, y, state, memory, bias;
};

class RecurrenceKernel : public Kernel {
 public:
  int64_t scratch_bytes() const override { return scratch_bytes_; }

 protected:
  /// A weight or its gradient, as oneDNN likes it, in scratch.
  struct Staged {
    Layout layout;
    int64_t offset;
    Reorder reorder;
  };

  RecurrenceKernel(Layer layer, const dnnl::primitive_desc& description)
      : layer_(std::move(layer)),
        primitive_(description),
        scratch_(description.scratchpad_desc()),
        notes_(description.workspace_desc()) {
    reserve(scratch_);
    for (const int operand : {1, 2}) {
      const Layout liked = description.query_md(dnnl::query::weights_md, operand - 1);
      weights_.push_back(
          {liked, reserve(liked), Reorder(layer_.weight(operand, Tag::ldgoi), liked)});
    }
  }

  int64_t reserve(const Layout& layout) {
    return std::exchange(
        scratch_bytes_,
        scratch_bytes_ + round_up(static_cast<int64_t>(layout.get_size()), kAlignment));
  }
  void* staged_weight(const Launch& launch, int operand) const {
    const Staged& weight = weights_[operand - 1];
    weight.reorder.apply(launch.operands[operand], launch.scratch + weight.offset);
    return launch.scratch + weight.offset;
  }
  /// A Recurrence's result starts a buffer, so both kernels find the same place.
  float* notes_in(float* results) const {
    return results + round_up(layer_.sizes.notes_offset(), kAlignment / sizeof(float));
  }

  Layer layer_;
  dnnl::primitive primitive_;
  Layout scratch_;
  Layout notes_;
  std::vector<Staged> weights_;
  int64_t scratch_bytes_ = 0;
};

class Forward final : public RecurrenceKernel {
 public:
  Forward(const Layer& layer, bool training) : RecurrenceKernel(layer, layer.forward(training)) {}

  void run(const Launch& launch) const override {
    const Layer& l = layer_;
    auto* results = launch.operand<float>(l.sizes.operand_count());
    execute(primitive_, {{DNNL_ARG_SRC_LAYER, l.x, launch.operands[0]},
                         {DNNL_ARG_WEIGHTS_LAYER, weights_[0].layout, staged_weight(launch, 1)},
                         {DNNL_ARG_WEIGHTS_ITER, weights_[1].layout, staged_weight(launch, 2)},
                         {DNNL_ARG_BIAS, l.bias, launch.operands[3]},
                         {DNNL_ARG_SRC_ITER, l.state, launch.operands[4]},
                         {DNNL_ARG_SRC_ITER_C, l.memory, launch.operands[5]},
                         {DNNL_ARG_DST_LAYER, l.y, results},
                         {DNNL_ARG_DST_ITER, l.state, results + l.sizes.state_offset(0)},
                         {DNNL_ARG_DST_ITER_C, l.memory, results + l.sizes.state_offset(1)},
                         {DNNL_ARG_WORKSPACE, notes_, notes_in(results)},
                         {DNNL_ARG_SCRATCHPAD, scratch_, launch.scratch}});
  }
};

class Backward final : public RecurrenceKernel {
 public:
  Backward(const Layer& layer, const dnnl::primitive_desc& description)
      : RecurrenceKernel(layer, description) {
    for (const int operand : {1, 2}) {
      const Layout liked = description.query_md(dnnl::query::diff_weights_md, operand - 1);
      sums_.push_back({liked, reserve(liked), Reorder(liked, layer_.weight(operand, Tag::ldgoi))});
    }
  }

  void run(const Launch& launch) const override {
    const Layer& l = layer_;
    const size_t count = l.sizes.operand_count();
    auto* results = launch.operand<float>(count);
    auto* seeds = launch.operand<float>(count + 1);
    const auto gradient = [&](size_t operand) {
      return launch.operand<float>(count + 2) + l.sizes.gradient_offset(operand);
    };
    // oneDNN adds to the parameters' gradients.
    for (const Staged& sum : sums_)
      std::memset(launch.scratch + sum.offset, 0, sum.layout.get_size());
    std::memset(gradient(3), 0, l.bias.get_size());
    execute(primitive_,
            {{DNNL_ARG_SRC_LAYER, l.x, launch.operands[0]},
             {DNNL_ARG_WEIGHTS_LAYER, weights_[0].layout, staged_weight(launch, 1)},
             {DNNL_ARG_WEIGHTS_ITER, weights_[1].layout, staged_weight(launch, 2)},
             {DNNL_ARG_BIAS, l.bias, launch.operands[3]},
             {DNNL_ARG_SRC_ITER, l.state, launch.operands[4]},
             {DNNL_ARG_SRC_ITER_C, l.memory, launch.operands[5]},
             {DNNL_ARG_DST_LAYER, l.y, results},
             {DNNL_ARG_DST_ITER, l.state, results + l.sizes.state_offset(0)},
             {DNNL_ARG_DST_ITER_C, l.memory, results + l.sizes.state_offset(1)},
             {DNNL_ARG_WORKSPACE, notes_, notes_in(results)},
             {DNNL_ARG_DIFF_DST_LAYER, l.y, seeds},
             {DNNL_ARG_DIFF_DST_ITER, l.state, seeds + l.sizes.state_offset(0)},
             {DNNL_ARG_DIFF_DST_ITER_C, l.memory, seeds + l.sizes.state_offset(1)},
             {DNNL_ARG_DIFF_SRC_LAYER, l.x, gradient(0)},
             {DNNL_ARG_DIFF_WEIGHTS_LAYER, sums_[0].layout, launch.scratch + sums_[0].offset},
             {DNNL_ARG_DIFF_WEIGHTS_ITER, sums_[1].layout, launch.scratch + sums_[1].offset},
             {DNNL_ARG_DIFF_BIAS, l.bias, gradient(3)},
             {DNNL_ARG_DIFF_SRC_ITER, l.state, gradient(4)},
             {DNNL_ARG_DIFF_SRC_ITER_C, l.memory, gradient(5)},
             {DNNL_ARG_SCRATCHPAD, scratch_, launch.scratch}});
    for (const int operand : {1, 2}) {
      const Staged& sum = sums_[operand - 1];
      sum.reorder.apply(launch.scratch + sum.offset, gradient(operand));
    }
  }

 private:
  std::vector<Staged> sums_;
};

}  // namespace

bool accepts_recurrence(const ir::Node& node, const ir::Values& operands) {
  const Layer layer({ir::cell_of(node.primitive), operands[0].shape(), operands[2].shape()});
  if (node.type.dtype != DType::kFloat32 || operands[0].size() == 0) return false;
  // The answer is the same for a layer and its gradient, since one reads the other's notes.
  const auto needed = static_cast<int64_t>(layer.forward(true).workspace_desc().get_size());
  return needed + kAlignment <= layer.sizes.notes_size() * size_of(DType::kFloat32);
}

std::unique_ptr<Kernel> make_recurrence(const Step& step, const ir::Primitive& primitive) {
  if (auto own = try_lstm(step, primitive)) return own;
  const Layer layer({ir::cell_of(primitive), step.inputs[0].shape, step.inputs[2].shape});
  if (const auto* forward = std::get_if<ir::Recurrence>(&primitive))
    return std::make_unique<Forward>(layer, forward->keeps_notes);
  return std::make_unique<Backward>(layer, layer.backward());
}

}  // namespace mxrt::cpu
