#include "machine/counters.h"

#include <algorithm>
#include <array>
#include <atomic>

namespace stand_in {
namespace {

// Work is counted when it is called for, so launching a graph adds nothing to kernel_launches.
constexpr auto kNames = std::to_array<std::string_view>({
    "kernel_launches",
    "graph_launches",
    "graph_instantiations",
    "device_allocations",
    "device_frees",
    "pinned_allocations",
    "copies",
    "host_waits",
    "nvrtc_compilations",
    "ptx_loads",
    "cubin_loads",
    "cudnn_plans",
    "cudnn_runtime_compilations",
    "cudnn_executions",
    "cudnn_fused_executions",
    "cudnn_nondeterministic_executions",
    "cudnn_reduced_precision_executions",
    "cudnn_executions_on_zeros",
    "cudnn_poolings",
    "cudnn_recurrences",
    "nccl_calls",
    "nccl_aborts",
    "cublas_matmuls",
    "cublas_bias_matmuls",
    "misuses",
    // These count what reaches a stream, and so each replay of a graph. "Own" is no library's.
    "own_launches",
    "library_launches",
    "launches_in_graphs",
    "bytes_set_or_copied",
    "bytes_over_pcie",
});

std::array<std::atomic<int64_t>, kNames.size()> counts;

size_t index_of(std::string_view name) { return std::ranges::find(kNames, name) - kNames.begin(); }

}  // namespace

void count(std::string_view name, int64_t amount) { counts.at(index_of(name)) += amount; }

int64_t counted(std::string_view name) {
  const size_t index = index_of(name);
  return index < counts.size() ? counts[index].load() : -1;
}

}  // namespace stand_in
