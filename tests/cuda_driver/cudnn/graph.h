// An operation graph: operations joined by the ids of their tensors.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "cudnn/operations.h"

namespace stand_in {

// What an engine rounds a convolution's inputs and sums to.
struct Precision {
  Float inputs = Float::kDouble;
  Float sums = Float::kDouble;
};

using Pointers = std::map<int64_t, void*>;
using Values = std::map<int64_t, Numbers>;

class Graph {
 public:
  explicit Graph(const Descriptor& descriptor);

  bool is_fused() const { return operations_.size() > 1; }
  bool is_convolution() const { return operations_.front().is_convolution; }
  Float data_type() const { return operations_.front().inputs.front().array.type; }
  bool has_dynamic_sizes() const { return has_dynamic_sizes_; }
  // Those of the first operand. For attention the last is the head size.
  const Dims& leading_dims() const { return operations_.front().inputs.front().array.dims; }
  // Whether a product goes to memory and is read again. Attention's gradient then adds its parts
  // there in no fixed order, though its engine has no note of that.
  bool sums_in_memory() const;
  // Whether the first operand begins with zeros. For when the work runs.
  bool starts_with_zeros(const Pointers& pointers) const;
  void poison_outputs(const Pointers& pointers) const;

  // Requires aligned device memory for exactly the tensors that are not virtual.
  void check(const Pointers& pointers) const;
  // What is passed by value is read at the call, and not when the work runs.
  Values read_host(const Pointers& pointers) const;
  void run(const Pointers& pointers, Values values, Precision precision) const;

 private:
  std::vector<Operation> operations_;  // each after those that it reads from
  std::map<int64_t, Tensor> tensors_;
  bool has_dynamic_sizes_;
};

}  // namespace stand_in
