#pragma once

// One factory for each family of kernels. They are called, and their kernels run, under the device
// lock.

#include "backend/cuda/device.h"
#include "backend/post_ops.h"

namespace mxrt::cuda {

using compiler::Kernel;
using compiler::kernel_from;
using compiler::Launch;
using compiler::Step;
using compiler::View;

std::unique_ptr<Kernel> make_loop(Device& device, const Step& step);
std::unique_ptr<Kernel> make_loops(Device& device, const Step& step);
/// Null unless the step is a copy that gains from tiles.
std::unique_ptr<Kernel> try_transpose(Device& device, const Step& step);
/// The loop that applies post-ops which a library would not. It takes the product, their operands
/// and the output.
std::unique_ptr<Kernel> make_post_ops(Device& device, const View& output, PostOps post_ops);

std::unique_ptr<Kernel> make_gather(Device& device, const Step& step);
std::unique_ptr<Kernel> make_scatter(Device& device, const Step& step, ir::Combine combine);
/// The keys may have any strides. The result has the first `keep` positions of each line.
std::unique_ptr<Kernel> make_arg_sort(Device& device, const View& keys, bool descending,
                                      int64_t keep);
std::unique_ptr<Kernel> make_scan(Device& device, const View& input);
std::unique_ptr<Kernel> make_iota(Device& device, const Step& step);
std::unique_ptr<Kernel> make_random(Device& device, const Step& step, const ir::Random& random);
std::unique_ptr<Kernel> make_routine(Device& device, const ir::Routine& routine);
std::unique_ptr<Kernel> make_host(Device& device, const Step& step, const ir::Host& host);

/// The elements of its row that a thread holds in registers, for each operand.
constexpr int kRowElementsEach = 16;

/// What the widest loads and the libraries' best kernels need of an address.
constexpr int64_t kVectorBytes = 16;
inline bool is_aligned(const std::byte* data, int64_t bytes = kVectorBytes) {
  return address_of(data) % bytes == 0;
}

/// A thread for each item.
inline Grid grid_for(int64_t items) { return {ceil_div(items, kThreads)}; }
Draws draws_of(Device& device, const Launch& launch, const ir::Random& random, int64_t count);
Divisor divisor(int64_t size);
Lines lines_of(const Shape& shape, const Ints& strides);

/// How kernels spell the type that stores a dtype, and the one that its arithmetic is done in.
const char* storage_type(DType dtype);
const char* working_type(DType dtype);
/// Defines those two as T and Working.
std::string type_aliases(DType dtype);
/// Defines T as some type of that size, for kernels that only move elements.
std::string sized_alias(int64_t bytes);

}  // namespace mxrt::cuda
