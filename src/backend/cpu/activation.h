#pragma once

#include "backend/cpu/kernels.h"
#include "backend/cpu/loop/tile.h"

namespace mxrt::cpu {

/// What a float32 product has claimed after its PostOps: any function of one element and constants.
/// A kernel applies it to each part of its result while that is in the cache.
class Activation {
 public:
  explicit Activation(const Step& step);
  /// The last node of the offer that the PostOps and an Activation cover.
  static int claim(const ir::Graph& offer);

  explicit operator bool() const { return !program_.empty(); }
  void apply(float* values, int64_t count) const;
  /// The same with the team, for a kernel that cannot do it on the way.
  void apply_afterwards(float* values, int64_t count) const;

 private:
  static constexpr int kMostInstructions = 16;
  static constexpr int64_t kTile = 256;

  /// Operand 0 is the element, n is the nth result, and ~n is the nth constant.
  struct Instruction {
    TileFunction function;
    std::array<int, 3> operands;
  };

  std::vector<Instruction> program_;
  /// A tile of each.
  std::vector<float> constants_;
};

}  // namespace mxrt::cpu
