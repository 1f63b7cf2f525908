#pragma once

// Which kernel does which work. Every threshold between two kernels is in select.cc.

#include "backend/cpu/kernels.h"

namespace mxrt::cpu {

/// These three are the back end's answers.
bool accepts(const ir::Node& node, const ir::Values& operands);
bool packs_weight(const ir::Graph& graph, int product);
std::unique_ptr<Kernel> select_kernel(const Step& step);

}  // namespace mxrt::cpu
