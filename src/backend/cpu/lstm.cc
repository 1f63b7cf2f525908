// A float32 LSTM layer and its gradient. Each thread takes some sequences through all the steps,
// so nothing waits between steps. What does not depend on the step before is one large product.

#include "backend/cpu/block_product.h"
#include "backend/cpu/kernels.h"
#include "backend/cpu/parallel.h"
#include "backend/cpu/scalar_math.h"
#include "backend/cpu/sgemm.h"
#include "ir/recurrence.h"

namespace mxrt::cpu {
namespace {

enum Operand : uint8_t {
  kX,
  kInputWeight,
  kStateWeight,
  kBias,
  kHidden,
  kMemory,
  kResults,
  kSeeds,
  kGradients
};

float sigmoid(float x) { return 1 / (1 + math::exp(-x)); }

/// For one sequence. It leaves the gates activated.
void advance(int64_t units, float* gates, const float* bias, const float* before, float* memory,
             float* shown, float* hidden) {
  for (int64_t i = 0; i < 2 * units; ++i) gates[i] = sigmoid(gates[i] + bias[i]);
  for (int64_t i = 2 * units; i < 3 * units; ++i) gates[i] = math::tanh(gates[i] + bias[i]);
  for (int64_t i = 3 * units; i < 4 * units; ++i) gates[i] = sigmoid(gates[i] + bias[i]);
#pragma omp simd
  for (int64_t i = 0; i < units; ++i) {
    memory[i] = gates[units + i] * before[i] + gates[i] * gates[2 * units + i];
    shown[i] = math::tanh(memory[i]);
    hidden[i] = gates[3 * units + i] * shown[i];
  }
}

/// The gradient of the gates before activation. That of the memory is taken one step back.
void retreat(int64_t units, const float* gates, const float* before, const float* shown,
             const float* seed, const float* of_hidden, float* of_memory, float* of_gates) {
#pragma omp simd
  for (int64_t i = 0; i < units; ++i) {
    const float input = gates[i];
    const float forget = gates[units + i];
    const float candidate = gates[2 * units + i];
    const float output = gates[3 * units + i];
    const float hidden = seed[i] + of_hidden[i];
    const float memory = of_memory[i] + hidden * output * (1 - shown[i] * shown[i]);
    of_gates[i] = memory * candidate * input * (1 - input);
    of_gates[units + i] = memory * before[i] * forget * (1 - forget);
    of_gates[2 * units + i] = memory * input * (1 - candidate * candidate);
    of_gates[3 * units + i] = hidden * shown[i] * output * (1 - output);
    of_memory[i] = memory * forget;
  }
}

/// result (+)= a b, of dense matrices. `turned` has a T for each that is stored transposed.
void product(std::string_view turned, int64_t rows, int64_t columns, int64_t depth, const float* a,
             const float* b, float* result, bool adds = false) {
  const bool succeeded =
      sgemm(turned[0], turned[1], rows, columns, depth, 1, a, turned[0] == 'T' ? rows : depth, b,
            turned[1] == 'T' ? depth : columns, adds ? 1 : 0, result, columns);
  require(succeeded, "oneDNN could not multiply the matrices of an LSTM");
}

class Lstm : public Kernel {
 public:
  int64_t scratch_bytes() const override {
    return (weight_.packed_size() + own_size_) * int64_t{sizeof(float)};
  }

 protected:
  /// The notes hold these for every step and sequence.
  struct Notes {
    float* gates;
    float* memory;
    float* shown;
  };

  Lstm(const ir::RecurrenceSizes& sizes, Unpacked weight, int64_t own_size)
      : sizes_(sizes), weight_(weight), own_size_(own_size) {}

  int64_t rows() const { return sizes_.steps * sizes_.batch; }
  int64_t gates() const { return 4 * sizes_.units; }
  Notes notes_at(float* start) const {
    return {start, start + rows() * gates(), start + rows() * 5 * sizes_.units};
  }
  /// A state before the step of `row`, from the initial one and those after each step.
  const float* before(int64_t row, const float* initial, const float* all) const {
    return row < sizes_.batch ? initial + row * sizes_.units
                              : all + (row - sizes_.batch) * sizes_.units;
  }
  float* own_scratch(const Launch& launch) const {
    return reinterpret_cast<float*>(launch.scratch) + weight_.packed_size();
  }

  /// Packs the state's weight, and calls body(first sequence, count) for all of them.
  template <class Body>
  void share_sequences(const Launch& launch, const Body& body) const {
    weight_.pack(launch.operand<float>(kStateWeight), reinterpret_cast<float*>(launch.scratch));
    parallel_ranges(sizes_.batch, thread_count(), [&](int64_t begin, int64_t end, int /*part*/) {
      for (int64_t first = begin; first < end; first += Block::kMostRows)
        body(first, std::min(Block::kMostRows, end - first));
    });
  }

  /// Odd steps go through the panels backwards, to start with those that are still in the cache.
  void times_weight(const Launch& launch, int64_t step, const float* left, int64_t count,
                    float* result, bool adds) const {
    const int64_t depth = weight_.rows.size;
    Block block{
        .left = {left, depth, 1}, .rows = count, .depth = depth, .stride = weight_.columns.size};
    for (int64_t i = 0; i < weight_.panels(); ++i) {
      const int64_t column = (step % 2 == 0 ? i : weight_.panels() - 1 - i) * panel_width();
      block.width = std::min(panel_width(), block.stride - column);
      block.panel = reinterpret_cast<float*>(launch.scratch) + column * depth;
      block.result = result + column;
      block.addend = adds ? block.result : nullptr;
      multiply(block);
    }
  }

  ir::RecurrenceSizes sizes_;
  Unpacked weight_;
  int64_t own_size_;
};

class Forward final : public Lstm {
 public:
  Forward(const ir::RecurrenceSizes& s, bool keeps_notes)
      : Lstm(s, {{s.units, 1}, {4 * s.units, s.units}},
             keeps_notes ? 0 : s.steps * s.batch * 6 * s.units) {}

  void run(const Launch& launch) const override {
    const int64_t units = sizes_.units;
    auto* results = launch.operand<float>(kResults);
    const Notes notes =
        notes_at(own_size_ > 0 ? own_scratch(launch) : results + sizes_.notes_offset());
    product("NT", rows(), gates(), sizes_.inputs, launch.operand<float>(kX),
            launch.operand<float>(kInputWeight), notes.gates);
    share_sequences(launch, [&](int64_t first, int64_t count) {
      for (int64_t step = 0; step < sizes_.steps; ++step) {
        const int64_t start = step * sizes_.batch + first;
        times_weight(launch, step, before(start, launch.operand<float>(kHidden), results), count,
                     notes.gates + start * gates(), true);
        for (int64_t row = start; row < start + count; ++row) {
          vectorized<advance>()(units, notes.gates + row * gates(), launch.operand<float>(kBias),
                                before(row, launch.operand<float>(kMemory), notes.memory),
                                notes.memory + row * units, notes.shown + row * units,
                                results + row * units);
        }
      }
    });
    const int64_t size = sizes_.batch * units;
    std::copy_n(results + rows() * units - size, size, results + sizes_.state_offset(0));
    std::copy_n(notes.memory + rows() * units - size, size, results + sizes_.state_offset(1));
  }
};

class Backward final : public Lstm {
 public:
  Backward(const ir::RecurrenceSizes& s, bool of_input)
      : Lstm(s, {{4 * s.units, s.units}, {s.units, 1}}, s.steps * s.batch * 4 * s.units),
        of_input_(of_input) {}

  void run(const Launch& launch) const override {
    const int64_t units = sizes_.units;
    const int64_t batch = sizes_.batch;
    const auto gradient = [&](Operand operand) {
      return launch.operand<float>(kGradients) + sizes_.gradient_offset(operand);
    };
    auto* results = launch.operand<float>(kResults);
    const float* seeds = launch.operand<float>(kSeeds);
    const Notes notes = notes_at(results + sizes_.notes_offset());
    float* of_gates = own_scratch(launch);
    float* of_hidden = gradient(kHidden);
    float* of_memory = gradient(kMemory);
    std::copy_n(seeds + sizes_.state_offset(0), batch * units, of_hidden);
    std::copy_n(seeds + sizes_.state_offset(1), batch * units, of_memory);
    share_sequences(launch, [&](int64_t first, int64_t count) {
      for (int64_t step = sizes_.steps - 1; step >= 0; --step) {
        for (int64_t i = first, row = step * batch + first; i < first + count; ++i, ++row) {
          vectorized<retreat>()(units, notes.gates + row * gates(),
                                before(row, launch.operand<float>(kMemory), notes.memory),
                                notes.shown + row * units, seeds + row * units,
                                of_hidden + i * units, of_memory + i * units,
                                of_gates + row * gates());
        }
        times_weight(launch, step, of_gates + (step * batch + first) * gates(), count,
                     of_hidden + first * units, false);
      }
    });
    if (of_input_) {
      product("NN", rows(), sizes_.inputs, gates(), of_gates, launch.operand<float>(kInputWeight),
              gradient(kX));
    }
    product("TN", gates(), sizes_.inputs, rows(), of_gates, launch.operand<float>(kX),
            gradient(kInputWeight));
    product("TN", gates(), units, batch, of_gates, launch.operand<float>(kHidden),
            gradient(kStateWeight));
    if (rows() > batch) {
      product("TN", gates(), units, rows() - batch, of_gates + batch * gates(), results,
              gradient(kStateWeight), true);
    }
    float* of_bias = gradient(kBias);
    parallel_ranges(gates(), thread_count(), [&](int64_t begin, int64_t end, int /*part*/) {
      std::fill(of_bias + begin, of_bias + end, 0.0F);
      for (const float* row = of_gates; row < of_gates + rows() * gates(); row += gates())
        std::transform(row + begin, row + end, of_bias + begin, of_bias + begin, std::plus());
    });
  }

 private:
  bool of_input_;
};

}  // namespace

std::unique_ptr<Kernel> try_lstm(const Step& step, const ir::Primitive& primitive) {
  const ir::RecurrenceSizes sizes(ir::cell_of(primitive), step.inputs[0].shape,
                                  step.inputs[2].shape);
  // Every thread reads the whole weight at each step, which takes several sequences to repay. The
  // choice must not depend on the thread count, since backward reads forward's notes.
  constexpr int64_t kLeastBatch = 8;
  constexpr int64_t kMostUnits = 768;
  if (sizes.cell != ir::Cell::kLstm || current_isa() == Isa::kBaseline ||
      sizes.batch < kLeastBatch || sizes.units > kMostUnits)
    return nullptr;
  if (const auto* forward = std::get_if<ir::Recurrence>(&primitive))
    return std::make_unique<Forward>(sizes, forward->keeps_notes);
  return std::make_unique<Backward>(sizes, std::get<ir::RecurrenceGradient>(primitive).of_input);
}

}  // namespace mxrt::cpu
