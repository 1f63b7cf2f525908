#pragma once

#include "backend/cuda/device.h"
#include "compiler/backend.h"

namespace mxrt::cuda {

/// Of a plan's inputs, and then of its outputs.
using Addresses = std::vector<std::byte*>;

/// Gives places of their own to the small arrays of a plan whose addresses keep changing, as do
/// losses that a program collects. A CUDA graph uses those, and the arrays are copied in and out.
class FixedPlaces {
 public:
  explicit FixedPlaces(std::vector<compiler::Reach> reaches) : reaches_(std::move(reaches)) {}

  /// Where a graph would find each array. Null for one that the plan does not touch.
  Addresses locate(const compiler::Execution& execution) const;
  /// Brings an earlier result of that up to date.
  void relocate(Addresses& addresses) const;
  /// If only arrays that may have a place differ between two results of `locate`, gives them one.
  /// Every place then moves.
  bool try_adding(Device& device, const Addresses& a, const Addresses& b, size_t input_count);

  void copy_in(Device& device, const compiler::Execution& execution) const;
  void copy_out(Device& device, const compiler::Execution& execution) const;

 private:
  struct Place {
    size_t array;
    int64_t offset;
  };

  void launch(Device& device, const std::vector<Copy>& copies) const;

  std::vector<compiler::Reach> reaches_;
  std::vector<Place> places_;
  std::unique_ptr<Loan> memory_;
  CUfunction copier_ = nullptr;
};

}  // namespace mxrt::cuda
