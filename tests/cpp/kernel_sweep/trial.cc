#include "trial.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <iostream>
#include <list>

#include "backend/cpu/backend.h"
#include "backend/cpu/element.h"

namespace mxrt::sweep {
namespace {

/// Bytes that end at an inaccessible page, or start after one. The rest of their pages is watched.
class Fenced {
 public:
  Fenced(int64_t bytes, bool at_end) : bytes_(bytes), room_(round_up(bytes, page())) {
    void* all = mmap(nullptr, room_ + 2 * kFence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(all != MAP_FAILED, "out of memory");
    start_ = static_cast<std::byte*>(all) + kFence;
    mprotect(start_, room_, PROT_READ | PROT_WRITE);
    std::fill_n(start_, room_, kFill);
    data_ = start_ + (at_end ? room_ - bytes : 0);
  }
  ~Fenced() { munmap(start_ - kFence, room_ + 2 * kFence); }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;

  std::byte* data() const { return data_; }
  bool has_clean_margins() const {
    const auto is_fill = [](std::byte byte) { return byte == kFill; };
    return std::all_of(start_, data_, is_fill) &&
           std::all_of(data_ + bytes_, start_ + room_, is_fill);
  }

 private:
  static int64_t page() { return sysconf(_SC_PAGESIZE); }
  static constexpr int64_t kFence = 1 << 20;
  /// It reads as NaN, so what is used before it is written shows in the result.
  static constexpr std::byte kFill{0xFF};

  int64_t bytes_, room_;
  std::byte* start_;
  std::byte* data_;
};

template <class Body>
void with_elements(DType dtype, std::byte* data, const Body& body) {
  if (dtype == DType::kFloat64) return body(reinterpret_cast<double*>(data));
  if (dtype == DType::kFloat32) return body(reinterpret_cast<float*>(data));
  body(reinterpret_cast<cpu::Bfloat16*>(data));
}

}  // namespace

Numbers Trial::draw(int64_t count) {
  Numbers numbers(count);
  for (double& number : numbers) {
    const uint64_t bits = random_();
    number = static_cast<double>(128 + bits % 128) / ((bits & 128U) != 0 ? 256 : -256);
  }
  return numbers;
}

void Trial::spoil(Numbers& numbers, bool outliers) {
  if (!one_in(6)) return;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array kOdd{kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN(),
                            0x1p14,    -0x1p30,    0x1p55};
  for (int64_t count = between(1, 3); count > 0; --count) {
    const int64_t last = std::ssize(numbers) - 1;
    numbers[pick({0, last, between(0, last), between(0, last)})] =
        kOdd[between(0, outliers ? 5 : 2)];
  }
}

void Trial::announce(const std::string& description) const {
  std::cout << "seed " << seed_ << ": " << description << '\n' << std::flush;
}

Numbers Trial::run(const compiler::Step& step, const std::vector<Numbers>& inputs) {
  const auto kernel = cpu::backend().make_kernel(step);
  const compiler::Arguments arguments;
  const bool at_end = !one_in(4);
  std::list<Fenced> blocks;
  const auto allocate = [&](int64_t bytes) { return blocks.emplace_back(bytes, at_end).data(); };
  // An array may start anywhere in another.
  const int64_t skew = !at_end && one_in(2) ? 1 : 0;
  const auto allocate_elements = [&](int64_t count, DType dtype) {
    return allocate((count + skew) * size_of(dtype)) + skew * size_of(dtype);
  };
  constexpr int64_t kAlignment = 64;

  std::vector<std::byte*> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    operands.push_back(allocate_elements(std::ssize(inputs[i]), step.inputs[i].dtype));
    with_elements(step.inputs[i].dtype, operands[i], [&]<class T>(T* to) {
      std::ranges::transform(inputs[i], to, cpu::convert<T, double>);
    });
  }
  if (const auto packing = step.packed_weight ? kernel->packing() : nullptr) {
    const std::array both{operands[1], allocate(round_up(packing->bytes, kAlignment))};
    packing->kernel->run({both, nullptr, arguments});
    operands[1] = both[1];
  }
  for (const compiler::View& output : step.outputs) {
    operands.push_back(step.updated_input >= 0 && one_in(2)
                           ? operands[step.updated_input]
                           : allocate_elements(output.size(), output.dtype));
  }
  kernel->run({operands, allocate(round_up(kernel->scratch_bytes(), kAlignment)), arguments});

  require(std::ranges::all_of(blocks, &Fenced::has_clean_margins), "it wrote outside its buffers");
  Numbers result;
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    with_elements(step.outputs[i].dtype, operands[inputs.size() + i], [&]<class T>(T* from) {
      std::transform(from, from + step.outputs[i].size(), std::back_inserter(result),
                     cpu::convert<double, T>);
    });
  }
  return result;
}

void Trial::compare(const Numbers& actual, const Expected& expected, double share) {
  for (size_t i = 0; i < expected.values.size(); ++i) {
    const double wanted = expected.values[i];
    const bool right = expected.scale[i] < 0 || actual[i] == wanted ||
                       (std::isnan(actual[i]) && std::isnan(wanted)) ||
                       std::abs(actual[i] - wanted) <= share * expected.scale[i];
    require(right, "element ", i, " is ", actual[i], ", not ", wanted);
  }
}

compiler::View dense_view(const Shape& shape, const compiler::Order& order) {
  return {.shape = shape, .strides = compiler::dense_strides(shape, order)};
}

namespace {

ir::Fused fused(const compiler::Step& step, const PostOps& post_ops) {
  const auto body = std::make_shared<ir::Graph>();
  ir::Values in;
  for (const compiler::View& input : step.inputs) in.push_back(body->add_input({input.shape}));
  ir::Value y = body->add(step.primitive(), {in[0], in[1]}, {step.outputs[0].shape});
  if (post_ops.bias) y = y + ir::along_axis(in[2], 1, y.rank());
  if (post_ops.residual) y = y + in.back();
  if (post_ops.relu)
    y = post_ops.ceiling > 0 ? ir::minimum(ir::maximum(y, 0), post_ops.ceiling) : ir::relu(y);
  body->add_output(y);
  return {body};
}

}  // namespace

void add_post_ops(Trial& trial, const PostOps& post_ops, compiler::Step& step,
                  std::vector<Numbers>& inputs, Expected& expected) {
  const auto add = [&](const compiler::View& view) {
    step.inputs.push_back(view);
    Numbers& addend = inputs.emplace_back(trial.draw(view.size()));
    trial.spoil(addend, false);
    for (int64_t i = 0; i < std::ssize(expected.values); ++i)
      expected.add(i, addend[i % addend.size()]);
  };
  if (post_ops.bias) add(dense_view({step.outputs[0].shape[1]}, {0}));
  if (post_ops.residual) {
    step.updated_input = static_cast<int>(step.inputs.size());
    add(step.outputs[0]);
  }
  if (post_ops != PostOps()) step.work = fused(step, post_ops);
  for (double& value : expected.values) {
    if (post_ops.relu && value < 0) value = 0;
    if (post_ops.ceiling > 0 && value > post_ops.ceiling) value = post_ops.ceiling;
  }
}

}  // namespace mxrt::sweep
