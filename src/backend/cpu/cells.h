#pragma once

// The equations of the recurrent cells, for one step of one sequence.

#include "backend/cpu/scalar_math.h"

namespace mxrt::cpu::cells {

/// What `advance` writes and `retreat` reads.
struct Row {
  int64_t units;
  /// It comes with the weights' products, and is left activated.
  float* gates;
  /// The cell's own reserve. An LSTM's start with its memory, and a GRU's come with the product of
  /// the state, which its gates then lack.
  float* reserve;
  float* hidden;
  const float* hidden_before;
  const float* memory_before;
};

struct RowGradients {
  const float* head_gradient;
  /// These two are taken one step back, but for the part that goes through the state's weight.
  float* hidden;
  float* memory;
  /// Of the products of the input and of the state. Only a GRU writes the second.
  float* gates;
  float* recurrent;
};

inline float sigmoid(float x) { return 1 / (1 + math::exp(-x)); }

template <bool kTanh>
struct Plain {
  static constexpr int64_t kReserved = 0;

  static void advance(Row r, const float* bias) {
#pragma omp simd
    for (int64_t i = 0; i < r.units; ++i) {
      const float sum = r.gates[i] + bias[i];
      r.hidden[i] = kTanh ? math::tanh(sum) : sum <= 0 ? 0 : sum;
    }
  }

  static void retreat(Row r, RowGradients of) {
#pragma omp simd
    for (int64_t i = 0; i < r.units; ++i) {
      const float hidden = of.head_gradient[i] + of.hidden[i];
      const float y = r.hidden[i];
      of.gates[i] = kTanh ? hidden * (1 - y * y) : y > 0 ? hidden : 0;
    }
  }
};

struct Lstm {
  /// The memory, and its tanh.
  static constexpr int64_t kReserved = 2;

  static void advance(Row r, const float* bias) {
    const int64_t units = r.units;
    float* gates = r.gates;
    for (int64_t i = 0; i < 2 * units; ++i) gates[i] = sigmoid(gates[i] + bias[i]);
    for (int64_t i = 2 * units; i < 3 * units; ++i) gates[i] = math::tanh(gates[i] + bias[i]);
    for (int64_t i = 3 * units; i < 4 * units; ++i) gates[i] = sigmoid(gates[i] + bias[i]);
#pragma omp simd
    for (int64_t i = 0; i < units; ++i) {
      r.reserve[i] = gates[units + i] * r.memory_before[i] + gates[i] * gates[2 * units + i];
      r.reserve[units + i] = math::tanh(r.reserve[i]);
      r.hidden[i] = gates[3 * units + i] * r.reserve[units + i];
    }
  }

  static void retreat(Row r, RowGradients of) {
    const int64_t units = r.units;
#pragma omp simd
    for (int64_t i = 0; i < units; ++i) {
      const float input = r.gates[i];
      const float forget = r.gates[units + i];
      const float candidate = r.gates[2 * units + i];
      const float output = r.gates[3 * units + i];
      const float shown = r.reserve[units + i];
      const float hidden = of.head_gradient[i] + of.hidden[i];
      const float memory = of.memory[i] + hidden * output * (1 - shown * shown);
      of.gates[i] = memory * candidate * input * (1 - input);
      of.gates[units + i] = memory * r.memory_before[i] * forget * (1 - forget);
      of.gates[2 * units + i] = memory * input * (1 - candidate * candidate);
      of.gates[3 * units + i] = hidden * shown * output * (1 - output);
      of.memory[i] = memory * forget;
    }
  }
};

struct Gru {
  /// The product of the state. The candidate's part is left with its bias.
  static constexpr int64_t kReserved = 3;

  static void advance(Row r, const float* bias) {
    const int64_t units = r.units;
#pragma omp simd
    for (int64_t i = 0; i < 2 * units; ++i)
      r.gates[i] = sigmoid(r.gates[i] + bias[i] + r.reserve[i]);
#pragma omp simd
    for (int64_t i = 0; i < units; ++i) {
      const int64_t at = 2 * units + i;
      r.reserve[at] += bias[at + units];
      const float candidate =
          math::tanh(r.gates[at] + bias[at] + r.gates[units + i] * r.reserve[at]);
      r.gates[at] = candidate;
      r.hidden[i] = candidate + r.gates[i] * (r.hidden_before[i] - candidate);
    }
  }

  static void retreat(Row r, RowGradients of) {
    const int64_t units = r.units;
#pragma omp simd
    for (int64_t i = 0; i < units; ++i) {
      const int64_t at = 2 * units + i;
      const float update = r.gates[i];
      const float reset = r.gates[units + i];
      const float candidate = r.gates[at];
      const float hidden = of.head_gradient[i] + of.hidden[i];
      const float of_candidate = hidden * (1 - update) * (1 - candidate * candidate);
      of.gates[i] = of.recurrent[i] =
          hidden * (r.hidden_before[i] - candidate) * update * (1 - update);
      of.gates[units + i] = of.recurrent[units + i] =
          of_candidate * r.reserve[at] * reset * (1 - reset);
      of.gates[at] = of_candidate;
      of.recurrent[at] = of_candidate * reset;
      of.hidden[i] = hidden * update;
    }
  }
};

}  // namespace mxrt::cpu::cells
