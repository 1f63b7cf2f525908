#include "backend/cuda/library_kernel.h"

#include "backend/cuda/decomposition.h"
#include "base/fallbacks.h"
#include "ir/attention.h"

namespace mxrt::cuda {
namespace {

/// The same for a step and its gradient, where cuDNN's gradient reads what its forward pass has
/// kept. Both must then give way together. Empty for other steps.
std::string layer_of(const Step& step) {
  const auto& primitive = step.primitive();
  if (!ir::is<ir::Attention, ir::AttentionGradient, ir::Recurrence, ir::RecurrenceGradient>(
          primitive))
    return "";
  return join_text(compiler::kind_of(primitive), step.inputs[0].dtype, step.inputs[0].shape,
                   step.inputs[1].shape);
}

bool drops(const Step& step) {
  const auto& primitive = step.primitive();
  return ir::is<ir::Attention, ir::AttentionGradient>(primitive) &&
         ir::attention_of(primitive).dropout > 0;
}

/// It changes as it runs, which the device lock makes safe.
class FallbackKernel final : public Kernel {
 public:
  FallbackKernel(Device& device, Step step, const LibraryKernelMaker& make)
      : device_(&device), step_(std::move(step)), layer_(drops(step_) ? "" : layer_of(step_)) {
    try {
      library_ = make();
      if (!library_) throw LibraryError("the library has no plan for it");
      scratch_bytes_ = library_->scratch_bytes();
      packing_ = library_->packing();
      is_provisional = library_->is_provisional;
    } catch (const LibraryError& error) {
      decompose(error.what());
    }
  }

  int64_t scratch_bytes() const override { return scratch_bytes_; }
  std::shared_ptr<const compiler::Packing> packing() const override { return packing_; }

  void run(const Launch& launch) const override {
    if (library_ && !layer_.empty() && device_->decomposed_layers.contains(layer_))
      decompose("cuDNN has failed on such a layer");
    const int residual = step_.updated_input;
    if (proven_ || residual < 0 || launch.operands[residual] != launch.operands.back()) {
      run_or_give_way(launch);
      return;
    }
    // A call that fails may have written some of the output, which is also the residual.
    device_->forbid_capture(kHasFallenBack);
    const int64_t bytes = step_.outputs[0].size() * size_of(step_.outputs[0].dtype);
    const Loan copy(*device_, bytes);
    device_->copy(copy.data(), launch.operands[residual], bytes);
    std::vector<std::byte*> operands(launch.operands.begin(), launch.operands.end());
    operands[residual] = copy.data();
    run_or_give_way({operands, launch.scratch, launch.arguments});
  }

 private:
  void run_or_give_way(const Launch& launch) const {
    const int residual = step_.updated_input;
    const bool repeatable = residual < 0 || launch.operands[residual] != launch.operands.back();
    bool made_room = false;
    while (library_) {
      try {
        run_library(launch);
        proven_ = true;
        return;
      } catch (const LibraryError& error) {
        proven_ = false;
        // What fails in a capture is tried again without one.
        if (device_->is_capturing() || !repeatable) throw;
        device_->wait();  // raises a crash of earlier work, for which this plan is not to blame
        if (!made_room && memory_is_short()) {
          device_->empty_cache();
          made_room = true;
        } else {
          give_way(error.what());
        }
      }
    }
    decomposition_->run(launch);
  }

  /// A library loads a kernel, into memory of its own, when it is first run.
  bool memory_is_short() const {
    constexpr int64_t kEnoughToLoad = int64_t{256} << 20;
    return device_->memory_info().first < kEnoughToLoad;
  }

  void run_library(const Launch& launch) const {
    if (library_->scratch_bytes() <= scratch_bytes_) {
      library_->run(launch);
      return;
    }
    device_->forbid_capture(kHasFallenBack);
    const Loan scratch(*device_, library_->scratch_bytes());
    library_->run({launch.operands, scratch.data(), launch.arguments});
  }

  void give_way(const std::string& reason) const {
    if (auto next = drops(step_) ? nullptr : library_->successor(step_)) {
      count_fallback(kind_of(step_), kNextPlan, reason);
      library_ = std::move(next);
    } else {
      decompose(reason);
    }
  }

  void decompose(std::string_view reason) const {
    // Forward and backward must drop the same probabilities, and one of them may be cuDNN's.
    require(!drops(step_), reason,
            ". No other kernel can take over attention with dropout. Compute it in float32.");
    count_fallback(kind_of(step_), kDecomposed, reason);
    Step step = step_;
    if (packing_) step.inputs[1] = channels_last(step.inputs[1]);
    decomposition_ = make_decomposition(*device_, step);
    library_.reset();
    if (!layer_.empty()) device_->decomposed_layers.insert(layer_);
  }

  Device* device_;
  Step step_;
  std::string layer_;
  int64_t scratch_bytes_ = 0;
  std::shared_ptr<const compiler::Packing> packing_;
  mutable std::unique_ptr<LibraryKernel> library_;
  /// Whether the latest run of `library_` went well.
  mutable bool proven_ = false;
  mutable std::unique_ptr<Kernel> decomposition_;
};

}  // namespace

View channels_last(View view) {
  view.strides = compiler::dense_strides(view.shape, compiler::channels_last(view.rank()));
  return view;
}

std::unique_ptr<Kernel> with_fallbacks(Device& device, const Step& step,
                                       const LibraryKernelMaker& make) {
  return std::make_unique<FallbackKernel>(device, step, make);
}

}  // namespace mxrt::cuda
