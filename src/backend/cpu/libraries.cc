#include <dlfcn.h>
#include <dnnl.h>

#include "backend/cpu/backend.h"
#include "base/blas.h"

namespace mxrt::cpu {
namespace {

template <class Function>
std::string file_of(Function* function) {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(function), &found);
  return found.dli_fname;
}

}  // namespace

std::vector<Component> libraries() {
  const dnnl_version_t& dnnl = *dnnl_version();
  // It reads "OpenBLAS 0.3.28 DYNAMIC_ARCH ...".
  std::string blas = MXRT_BLAS(openblas_get_config)();
  blas.erase(0, blas.find(' ') + 1);
  return {
      {"oneDNN", join_text(dnnl.major, ".", dnnl.minor, ".", dnnl.patch), file_of(dnnl_version)},
      {"OpenBLAS", blas.substr(0, blas.find(' ')), file_of(MXRT_BLAS(openblas_get_config))}};
}

}  // namespace mxrt::cpu
