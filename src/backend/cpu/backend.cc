#include "backend/cpu/backend.h"

#include <dnnl.h>
#include <omp.h>

#include "backend/cpu/activation.h"
#include "backend/cpu/allocator.h"
#include "backend/cpu/conv/bands.h"
#include "backend/cpu/int8/kernels.h"
#include "backend/cpu/isa.h"
#include "backend/cpu/select.h"
#include "base/fork.h"
#include "ir/integers.h"

namespace mxrt::cpu {
namespace {

class CpuBackend final : public compiler::Backend {
 public:
  CpuBackend() {
    // libgomp would have the child wait for the parent's threads, so they are ended beforehand.
    const auto before = [this] {
      team_.lock();
      omp_pause_resource_all(omp_pause_soft);
    };
    const auto in_child = [this] {
      limit_threads(1);  // the child is one of several workers
      team_.unlock();
    };
    at_fork(ForkStage::kTeam, {before, [this] { team_.unlock(); }, in_child});
  }

  bool accepts(const ir::Node& node, const ir::Values& operands) const override {
    return cpu::accepts(node, operands);
  }

  int claim(const ir::Graph& offer, bool has_stable_weight) const override {
    const int product = offer.input_count();
    if (ir::is_integer_product(offer, product)) return offer.outputs()[0];
    const bool takes_more = ir::is<ir::Convolution>(offer[product].primitive) ||
                            (has_stable_weight && packs_weight(offer, product));
    return takes_more ? Activation::claim(offer) : product;
  }

  bool packs_weight(const ir::Graph& graph, int product) const override {
    return cpu::packs_weight(graph, product);
  }

  compiler::Layouts layouts(const ir::Node& node, bool /*has_packed_weight*/) const override {
    const auto* fused = std::get_if<ir::Fused>(&node.primitive);
    const ir::Node& core = fused != nullptr ? (*fused->body)[fused->body->input_count()] : node;
    if (ir::is<ir::Convolution, ir::MatMul>(core.primitive) && core.type.dtype == DType::kInt32)
      return int8::layouts(node);
    return usual_layouts(node, compiler::Layout::kRowMajor);
  }

  std::unique_ptr<Kernel> make_kernel(const Step& step) const override {
    thread_count();  // oneDNN builds its kernels for the team size of the calling thread
    return select_kernel(step);
  }

  std::unique_ptr<Kernel> make_chain(
      std::span<const Step> steps,
      std::span<const compiler::Kernels::value_type> kernels) const override {
    return make_bands(steps, kernels);
  }

  int64_t configuration() const override { return thread_count(); }

  std::byte* allocate(int64_t bytes) override { return allocator_.allocate(bytes); }
  void release(std::byte* data, int64_t bytes) override { allocator_.release(data, bytes); }
  void zero_lazily(std::byte* data, int64_t bytes) override { Allocator::zero_lazily(data, bytes); }
  int64_t bytes_in_use() const { return allocator_.bytes_in_use(); }
  void empty_cache() override {
    const std::lock_guard lock(team_);
    arena_.reset();
    allocator_.empty_cache();
  }

  void execute(const compiler::Execution& execution) override {
    const auto& launch_all = execution.launch_all;
    const int64_t workspace_bytes = execution.workspace_bytes;
    constexpr int64_t kSmallPlan = int64_t{64} * 1024;
    if (thread_count() > 1 && execution.traffic > kSmallPlan) {
      // Two teams on the same cores ruin each other, so large plans take turns and share one arena.
      const std::lock_guard lock(team_);
      if (!arena_ || arena_->bytes() < workspace_bytes) arena_.emplace(*this, workspace_bytes);
      launch_all(arena_->data());
    } else if (workspace_bytes > 0) {
      launch_all(compiler::Memory(*this, workspace_bytes).data());
    } else {
      launch_all(nullptr);
    }
  }

  bool is_host() const override { return true; }
  void upload(std::byte* to, const std::byte* host, int64_t bytes) override {
    std::copy_n(host, bytes, to);
  }
  void download(std::byte* host, const std::byte* from, int64_t bytes) override {
    std::copy_n(from, bytes, host);
  }
  void fetch(std::byte* to, Backend& /*peer*/, const std::byte* from, int64_t bytes) override {
    std::copy_n(from, bytes, to);
  }

 private:
  Allocator allocator_;
  std::mutex team_;
  std::optional<compiler::Memory> arena_;
};

}  // namespace

compiler::Backend& backend() {
  static auto* const instance = new CpuBackend;
  return *instance;
}

int64_t bytes_in_use() { return static_cast<CpuBackend&>(backend()).bytes_in_use(); }

Isa current_isa() {
  static const Isa kIsa = [] {
    const unsigned found = dnnl_get_effective_cpu_isa();
    const auto has = [&](unsigned isa) { return (found & isa) == isa; };
    if (has(dnnl_cpu_isa_avx512_core)) return Isa::kAvx512;
    return has(dnnl_cpu_isa_avx2) ? Isa::kAvx2 : Isa::kBaseline;
  }();
  return kIsa;
}

std::string_view instruction_set() {
  if (current_isa() == Isa::kAvx512) return "avx512";
  return current_isa() == Isa::kAvx2 ? "avx2" : "baseline";
}

}  // namespace mxrt::cpu
