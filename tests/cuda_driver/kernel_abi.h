// What the driver and a compiled kernel know of each other. Kernels include no standard header.
#pragma once

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace stand_in {

constexpr unsigned kWarpSize = 32;
constexpr unsigned kMostSharedBytes = 227 * 1024;

struct Index {
  unsigned x, y, z;
};

// A module exports one as `stand_in_runtime`, for the driver to fill.
struct Runtime {
  Index thread, block, block_size, grid_size;
  void (*barrier)(int line);
  unsigned long long (*shuffle)(unsigned mask, unsigned long long bits, unsigned source_lane);
  alignas(16) char dynamic_shared[kMostSharedBytes];
};

// A module exports one as `stand_in_target`.
struct Target {
  int capability;
  int cuda_version;
  int kernel_count;
};

struct Parameter {
  unsigned size, alignment;
};

// A module exports one for each kernel, as `stand_in_kernel_NAME`.
struct Kernel {
  void (*call)(void* const* arguments);
  const Parameter* parameters;
  unsigned parameter_count;
  unsigned most_threads;
};

}  // namespace stand_in
// NOLINTEND(modernize-avoid-c-arrays)
