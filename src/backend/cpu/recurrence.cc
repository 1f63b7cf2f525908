// A float32 recurrent layer and its gradient. What does not depend on the step before is one large
// product. oneDNN's layers will not do, since their activations turn NaN into a number.

#include "ir/recurrence.h"

#include "backend/cpu/cells.h"
#include "backend/cpu/gemm/block_gemm.h"
#include "backend/cpu/gemm/sgemm.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/tally.h"

namespace mxrt::cpu {
namespace {

/// Only an LSTM has the last.
enum Operand : uint8_t { kX, kInputWeight, kStateWeight, kBias, kHidden, kMemory };

/// result (+)= a b, of dense matrices. `turned` has a T for each that is stored transposed.
void product(std::string_view turned, int64_t rows, int64_t columns, int64_t depth, const float* a,
             const float* b, float* result, bool adds = false) {
  const bool succeeded =
      sgemm(turned[0], turned[1], rows, columns, depth, 1, a, turned[0] == 'T' ? rows : depth, b,
            turned[1] == 'T' ? depth : columns, adds ? 1 : 0, result, columns);
  require(succeeded, "oneDNN could not multiply the matrices of a recurrent layer");
}

/// Adds up the rows of a matrix.
void add_rows(const float* matrix, int64_t rows, int64_t columns, int64_t stride, float* totals) {
  parallel_ranges(columns, threads_for(rows * columns), [&](int64_t begin, int64_t end, int) {
    std::fill(totals + begin, totals + end, 0.0F);
    for (int64_t i = 0; i < rows; ++i) {
      const float* row = matrix + i * stride;
      std::transform(row + begin, row + end, totals + begin, totals + begin, std::plus());
    }
  });
}

template <class Cell>
class Layer : public Kernel {
 public:
  int64_t scratch_bytes() const override {
    return (weight_.packed_size() + own_size_) * int64_t{sizeof(float)};
  }

 protected:
  static constexpr bool kLstm = std::is_same_v<Cell, cells::Lstm>;
  static constexpr bool kGru = std::is_same_v<Cell, cells::Gru>;

  /// Sequences that go through the steps together, and the threads that share each step.
  struct Group {
    int64_t first, count;
    int threads;
  };

  Layer(const ir::RecurrenceSizes& sizes, bool backward)
      : sizes_(sizes),
        rows_(sizes.steps * sizes.batch),
        gates_(ir::gate_count(sizes.cell) * sizes.units),
        weight_(backward ? Unpacked{{gates_, sizes.units}, {sizes.units, 1}}
                         : Unpacked{{sizes.units, 1}, {gates_, sizes.units}}) {}

  float* own_scratch(const Launch& launch) const {
    return reinterpret_cast<float*>(launch.scratch) + weight_.packed_size();
  }
  float* results(const Launch& launch) const { return launch.operand<float>(sizes_.result(0)); }

  /// `reserve` has the gates of all rows, and then what the cell keeps of each.
  cells::Row row_at(const Launch& launch, float* reserve, int64_t row) const {
    const int64_t units = sizes_.units;
    const auto reserve_of = [&](int64_t i) {
      return reserve + rows_ * gates_ + i * Cell::kReserved * units;
    };
    const auto initial = [&](Operand state) { return launch.operand<float>(state) + row * units; };
    const int64_t before = row - sizes_.batch;
    cells::Row found{
        units, reserve + row * gates_, reserve_of(row), results(launch) + row * units, {}, {}};
    found.hidden_before = before < 0 ? initial(kHidden) : results(launch) + before * units;
    if constexpr (kLstm) found.memory_before = before < 0 ? initial(kMemory) : reserve_of(before);
    return found;
  }

  /// Packs the state's weight, and calls body(group) for all the sequences.
  template <class Body>
  void share_work(const Launch& launch, const Body& body) const {
    weight_.pack(launch.operand<float>(kStateWeight), reinterpret_cast<float*>(launch.scratch));
    const auto take = [&](int64_t begin, int64_t end, int threads) {
      for (int64_t first = begin; first < end; first += Block::kMostRows)
        body(Group{first, std::min(Block::kMostRows, end - first), threads});
    };
    // With sequences of its own a thread never waits, but it reads the whole weight at each step.
    constexpr int64_t kLeastBatch = 8;
    constexpr int64_t kMostUnits = 768;
    if (sizes_.batch >= kLeastBatch && sizes_.units <= kMostUnits) {
      tally(Tally::kRecurrenceBySequences);
      parallel_ranges(sizes_.batch, thread_count(),
                      [&](int64_t begin, int64_t end, int /*part*/) { take(begin, end, 1); });
    } else {
      tally(Tally::kRecurrenceByUnits);
      take(0, sizes_.batch, threads_for(weight_.packed_size() * ceil_div(sizes_.batch, 4) / 2));
    }
  }

  /// Odd steps go through the panels backwards, to start with those that are still in the cache.
  void times_weight(const Launch& launch, const Group& group, int64_t step, const float* left,
                    float* result, bool adds) const {
    const int64_t depth = weight_.rows.size;
    parallel_ranges(weight_.panels(), group.threads, [&](int64_t begin, int64_t end, int /*part*/) {
      Block block{.left = {left, depth, 1},
                  .rows = group.count,
                  .depth = depth,
                  .stride = weight_.columns.size};
      for (int64_t i = begin; i < end; ++i) {
        const int64_t column = (step % 2 == 0 ? i : begin + end - 1 - i) * panel_width();
        block.width = std::min(panel_width(), block.stride - column);
        block.panel = reinterpret_cast<float*>(launch.scratch) + column * depth;
        block.result = result + column;
        block.addend = adds ? block.result : nullptr;
        multiply(block);
      }
    });
  }

  template <class Body>
  void for_each_sequence(const Group& group, const Body& body) const {
    const int threads = group.threads > 1 ? threads_for(group.count * gates_ * 4) : 1;
    parallel_ranges(group.count, threads, [&](int64_t begin, int64_t end, int /*part*/) {
      for (int64_t i = begin; i < end; ++i) body(group.first + i);
    });
  }

  ir::RecurrenceSizes sizes_;
  /// One for each step of each sequence.
  int64_t rows_;
  int64_t gates_;
  Unpacked weight_;
  int64_t own_size_ = 0;
};

template <class Cell>
class Forward final : public Layer<Cell> {
  using Base = Layer<Cell>;
  using Base::gates_, Base::own_size_, Base::rows_, Base::sizes_;

 public:
  Forward(const ir::RecurrenceSizes& sizes, bool keeps_reserve) : Base(sizes, false) {
    if (!keeps_reserve) own_size_ = rows_ * (gates_ + Cell::kReserved * sizes.units);
  }

  void run(const Launch& launch) const override {
    float* reserve =
        own_size_ > 0 ? this->own_scratch(launch) : launch.operand<float>(sizes_.reserve());
    const auto row_at = [&](int64_t step, int64_t sequence) {
      return this->row_at(launch, reserve, step * sizes_.batch + sequence);
    };
    product("NT", rows_, gates_, sizes_.inputs, launch.operand<float>(kX),
            launch.operand<float>(kInputWeight), reserve);
    this->share_work(launch, [&](const auto& group) {
      for (int64_t step = 0; step < sizes_.steps; ++step) {
        const cells::Row first = row_at(step, group.first);
        this->times_weight(launch, group, step, first.hidden_before,
                           Base::kGru ? first.reserve : first.gates, !Base::kGru);
        this->for_each_sequence(group, [&](int64_t i) {
          vectorized<Cell::advance>()(row_at(step, i), launch.operand<float>(kBias));
        });
      }
    });
    for (int64_t i = 0; i < sizes_.batch; ++i) {
      const cells::Row last = row_at(sizes_.steps - 1, i);
      const auto state = [&](int64_t index) {
        return launch.operand<float>(sizes_.result(1 + index)) + i * last.units;
      };
      std::copy_n(last.hidden, last.units, state(0));
      if (Base::kLstm) std::copy_n(last.reserve, last.units, state(1));
    }
  }
};

template <class Cell>
class Backward final : public Layer<Cell> {
  using Base = Layer<Cell>;
  using Base::gates_, Base::own_size_, Base::rows_, Base::sizes_;

 public:
  Backward(const ir::RecurrenceSizes& sizes, bool of_input)
      : Base(sizes, true), of_input_(of_input) {
    own_size_ = rows_ * gates_ * (Base::kGru ? 2 : 1);
  }

  void run(const Launch& launch) const override {
    const int64_t units = sizes_.units;
    const int64_t batch = sizes_.batch;
    const auto gradient = [&](size_t operand) {
      return launch.operand<float>(sizes_.gradient(operand));
    };
    const auto head_gradient = [&](int64_t result) {
      return launch.operand<float>(sizes_.head_gradient(result));
    };
    float* results = this->results(launch);
    float* reserve = launch.operand<float>(sizes_.reserve());
    float* of_gates = this->own_scratch(launch);
    float* of_recurrent = of_gates + (Base::kGru ? rows_ * gates_ : 0);
    float* of_hidden = gradient(kHidden);
    float* of_memory = Base::kLstm ? gradient(kMemory) : nullptr;
    for (int64_t state = 0; state < sizes_.state_count(); ++state)
      std::copy_n(head_gradient(1 + state), batch * units, gradient(kHidden + state));
    this->share_work(launch, [&](const auto& group) {
      for (int64_t step = sizes_.steps - 1; step >= 0; --step) {
        this->for_each_sequence(group, [&](int64_t i) {
          const int64_t row = step * batch + i;
          vectorized<Cell::retreat>()(this->row_at(launch, reserve, row),
                                      {head_gradient(0) + row * units, of_hidden + i * units,
                                       Base::kLstm ? of_memory + i * units : nullptr,
                                       of_gates + row * gates_, of_recurrent + row * gates_});
        });
        this->times_weight(launch, group, step,
                           of_recurrent + (step * batch + group.first) * gates_,
                           of_hidden + group.first * units, Base::kGru);
      }
    });
    if (of_input_) {
      product("NN", rows_, sizes_.inputs, gates_, of_gates, launch.operand<float>(kInputWeight),
              gradient(kX));
    }
    product("TN", gates_, sizes_.inputs, rows_, of_gates, launch.operand<float>(kX),
            gradient(kInputWeight));
    product("TN", gates_, units, batch, of_recurrent, launch.operand<float>(kHidden),
            gradient(kStateWeight));
    if (rows_ > batch) {
      product("TN", gates_, units, rows_ - batch, of_recurrent + batch * gates_, results,
              gradient(kStateWeight), true);
    }
    add_rows(of_gates, rows_, gates_, gates_, gradient(kBias));
    if (Base::kGru)
      add_rows(of_recurrent + 2 * units, rows_, units, gates_, gradient(kBias) + gates_);
  }

 private:
  bool of_input_;
};

template <class Cell>
std::unique_ptr<Kernel> make_for(const ir::RecurrenceSizes& sizes, const Step& step) {
  if (const auto* forward = std::get_if<ir::Recurrence>(&step.primitive()))
    return std::make_unique<Forward<Cell>>(sizes, forward->keeps_reserve);
  return std::make_unique<Backward<Cell>>(sizes, std::ranges::count(step.unread_outputs, kX) == 0);
}

}  // namespace

std::unique_ptr<Kernel> make_recurrence(const Step& step) {
  const ir::RecurrenceSizes sizes(ir::cell_of(step.primitive()), step.inputs[kX].shape,
                                  step.inputs[kStateWeight].shape);
  if (sizes.cell == ir::Cell::kLstm) return make_for<cells::Lstm>(sizes, step);
  if (sizes.cell == ir::Cell::kGru) return make_for<cells::Gru>(sizes, step);
  if (sizes.cell == ir::Cell::kTanh) return make_for<cells::Plain<true>>(sizes, step);
  return make_for<cells::Plain<false>>(sizes, step);
}

}  // namespace mxrt::cpu
