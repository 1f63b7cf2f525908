// Runs a kernel: one block at a time, each thread a fiber that goes as far as it can.
#pragma once

#include <cstddef>

#include "driver/module.h"

namespace stand_in {

struct Grid {
  Index blocks;
  Index threads;
  size_t dynamic_shared_bytes;
  bool reversed;  // a missing barrier may show in only one of the two orders
};

void run_grid(const Module& module, const Kernel& kernel, const Grid& grid, void* const* arguments);

}  // namespace stand_in
