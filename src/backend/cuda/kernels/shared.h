#pragma once

// What the host and the kernels both see. Kernels are compiled from this text, so it includes
// nothing.

namespace mxrt::cuda {

using Long = long long;

/// In every block of our kernels.
constexpr int kThreads = 256;

/// Divides a number below 2^31 by a multiplication (Granlund and Montgomery, 1994).
struct Divisor {
  Long size;
  unsigned magic;
  unsigned shift;
};

/// An array of rank 3 with any strides, as lines along its middle axis.
struct Lines {
  Long elements;
  Divisor length;
  Divisor inner;
  Long outer_stride, stride, inner_stride;
};

/// Host memory in which a kernel reports a bad index, or other bad input.
struct Fault {
  Long raised, index, limit;
  /// From a routine instead: the host's words for what is wrong, and the number that is.
  const void* complaint;
  double number;
};

/// A run's Arguments as a CUDA graph reads them: the random key's seed and offset, then scalars.
constexpr int kFirstScalar = 2;
constexpr int kWordsPerChunk = 256;
struct ArgumentChunk {
  Long words[kWordsPerChunk];  // NOLINT(modernize-avoid-c-arrays)
};

/// Small copies on the device, by their addresses.
struct Copy {
  Long from, to, bytes;
};
constexpr int kCopiesPerLaunch = 168;
struct Copies {
  Copy copy[kCopiesPerLaunch];  // NOLINT(modernize-avoid-c-arrays)
};

struct RoutineCall {
  void* arrays[8];            // NOLINT(modernize-avoid-c-arrays)
  const void* complaints[4];  // NOLINT(modernize-avoid-c-arrays)
  Fault* fault;
};

/// What a Random node is to draw.
struct Draws {
  Long count, seed, offset, stream;
  /// Null, except in a CUDA graph, where it has the seed and the offset.
  const Long* live;
  double threshold;
};

/// How a loop lies over threads. A thread has one kept position, and a share of the walked ones.
struct Geometry {
  Long kept, walked;
  /// The elements along the fastest axis.
  Long length;
  /// What each reduction has of the scratch, for the results of blocks that share a kept position.
  Long partial_bytes;
  /// 2^fast_shift neighbouring threads lie along whichever of the two holds the fastest axis.
  Long fast_shift;
};

/// How many counters a device has, by which the blocks of a split walk learn which is the last.
constexpr int kTickets = 1 << 16;

/// Where one loop lies in the launch of a batch: it has `across` times `splits` blocks.
struct Blocks {
  unsigned first, across;
  Long splits;
};

constexpr int kTransposeTile = 32;
constexpr int kSortTile = 2048;
constexpr int kScatterSegment = 64;
constexpr int kScanChunk = 64;

}  // namespace mxrt::cuda
