#pragma once

#include "backend/cuda/kernels.h"

namespace mxrt::cuda {

/// How a Loop is divided among threads.
///
/// A thread works on packs of `lanes` elements along the fastest axis. It keeps one position on
/// some axes, and walks a share of the others: those that are reduced, or in a loop without
/// reductions those along which some vector is repeated, which it then loads only once.
struct Nest {
  struct Axis {
    /// The fastest axis counts packs here, and its strides are those from element to element.
    int64_t size;
    Ints strides;
    bool walked;
  };

  /// With `vectors`, packs are as wide as the strides allow.
  Nest(const Step& step, bool vectors);

  /// The alignment that an operand's address must have.
  int64_t alignment(size_t operand) const;
  /// The blocks that it takes to cover the kept axes, and the steps of a thread that walks all.
  int64_t kept_blocks() const;
  int64_t steps() const;
  bool walks() const;
  bool moves_on_walk(size_t operand) const;

  std::vector<Axis> axes;     // fastest first, and at least one
  std::vector<DType> dtypes;  // of each input, then each output
  /// Which operands are the outputs of reductions.
  std::vector<bool> reduced;
  bool reduces = false;
  /// A thread takes its whole share of a row at once.
  bool holds_rows = false;
  /// For a loop that draws: which of each axis's strides is that of the position.
  std::optional<size_t> position;
  int lanes = 1;
  /// Whether 32 bits hold every index.
  bool narrow = true;
  Geometry geometry{};
};

/// A kernel's source, and its parameters.
struct GeneratedLoop {
  std::string source;
  /// These follow the Geometry: each operand's address, that of the live arguments, then the rest.
  std::vector<Long> words;
  /// Where the random key's seed and offset go, and the addresses of the scratch and the tickets.
  std::optional<size_t> key_words, split_words;
  /// How many partial results a block leaves for each kept position, if the walk is split.
  int64_t reductions = 0;
  /// The words that hold the slot of an Argument.
  std::vector<size_t> argument_words;
  /// The words of one loop's parameters, and how many loops a launch can take.
  size_t size() const { return sizeof(Geometry) / sizeof(Long) + words.size(); }
  size_t most_loops() const {
    constexpr size_t kMostBytes = 4096;  // more only from CUDA 12.1 on
    return (kMostBytes - sizeof(Long)) / (sizeof(Blocks) + size() * sizeof(Long));
  }
};

/// No size, stride or constant is part of the source. The kernel is mxrt_loop, or if `batched`
/// mxrt_loops, which takes a count, and then the Blocks and the parameters of each loop.
GeneratedLoop generate_loop(const compiler::Loop& loop, const Nest& nest, bool batched);

}  // namespace mxrt::cuda
