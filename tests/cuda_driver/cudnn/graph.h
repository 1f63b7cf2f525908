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

class Graph {
 public:
  explicit Graph(const Descriptor& descriptor);

  bool is_fused() const { return operations_.size() > 1; }
  Float data_type() const { return operations_.front().inputs.front().array.type; }

  // Requires aligned device memory for exactly the tensors that are not virtual.
  void check(const Pointers& pointers) const;
  void run(const Pointers& pointers, Precision precision) const;

 private:
  std::vector<Operation> operations_;  // each after those that it reads from
  std::map<int64_t, Tensor> tensors_;
};

}  // namespace stand_in
