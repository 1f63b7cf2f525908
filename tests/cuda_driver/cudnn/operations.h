// What the descriptors of tensors and operations mean. Reading one checks it.
#pragma once

#include <functional>
#include <vector>

#include "cudnn/descriptor.h"
#include "machine/array.h"

namespace stand_in {

struct Tensor {
  int64_t id;
  Array array;
  int64_t alignment;
  bool is_virtual;
  bool is_on_host;

  bool operator==(const Tensor&) const = default;
};

// output = compute(inputs) + beta * output
struct Operation {
  std::vector<Tensor> inputs;
  Tensor output;
  double beta;
  bool is_convolution;
  std::function<Numbers(const std::vector<Numbers>&)> compute;
};

Tensor read_tensor(const Descriptor& descriptor);
Operation read_operation(const Descriptor& descriptor);

}  // namespace stand_in
