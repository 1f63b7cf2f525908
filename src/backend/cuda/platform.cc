#include "backend/cuda/backend.h"
#include "backend/cuda/graphs.h"
#include "backend/cuda/installation.h"
#include "backend/cuda/nccl.h"
#include "backend/cuda/nvrtc.h"
#include "backend/cuda/search_path.h"
#include "backend/cuda/user_module.h"

namespace mxrt::cuda {
namespace {

class Cuda final : public GpuPlatform {
 public:
  void add_python_paths(std::vector<std::string> import_paths, std::string prefix) override {
    cuda::add_python_paths(std::move(import_paths), std::move(prefix));
  }
  const Installation& installation() override { return cuda::installation(); }
  std::vector<Component> libraries(bool with_optional) override {
    const Installation& found = cuda::installation();
    std::vector all{found.nvrtc, found.cublas_lt, found.cudnn};
    for (const Library library : {Library::kCusolver, Library::kCufft, Library::kNccl}) {
      if (with_optional) all.push_back(open_optional(library));
    }
    return all;
  }
  int count() override { return gpu_count(); }
  bool is_alive() override { return !driver_is_lost(); }
  GpuBackend& open(int id) override { return backend(id); }
  void synchronize_all() override { cuda::synchronize_all(); }
  int32_t dlpack_code() const override { return 2; }
  int64_t compilation_count() const override { return cuda::compilation_count(); }
  int64_t replay_count() const override { return cuda::replay_count(); }

  std::unique_ptr<UserModule> compile(KernelSource source) override {
    return make_user_module(std::move(source));
  }

  bool has_collectives() override {
    return count() > 0 && !open_optional(Library::kNccl).path.empty();
  }
  std::unique_ptr<Transport> connect(int gpu, Transport& host, int rank, int size) override {
    return make_nccl(gpu, host, rank, size);
  }
  void require_sums_of(DType dtype) override { require_nccl_for(dtype); }
  void sum_over_gpus(const std::map<int, Transport::Piece>& pieces) override {
    cuda::sum_over_gpus(pieces);
  }
};

}  // namespace

GpuPlatform& platform() {
  static auto* const instance = new Cuda;
  return *instance;
}

}  // namespace mxrt::cuda
