#include "backend/cuda/vendor.h"

#include <dlfcn.h>
#include <pthread.h>

#include <array>
#include <atomic>

namespace mxrt::cuda {
namespace {

std::atomic<bool> forked = false;

template <class Signature>
void look_up(Function<Signature>& function, void* handle, const char* symbol) {
  function.address =
      handle == nullptr ? nullptr : reinterpret_cast<Signature*>(dlsym(handle, symbol));
}

}  // namespace

void bind(Library library, void* handle) {
#define HANDLE(...)
#define ALIAS(...)
#define ENUM(...)
#define CONSTANT(...)
#define STRUCT(...)
#define FUNCTION(owner, result, name, suffix, ...) \
  if (library == Library::k##owner) look_up(name, handle, #name #suffix);
#include "backend/cuda/vendor.def"
}

std::string explain(CUresult status) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  cuGetErrorName.attempt(status, &name);
  cuGetErrorString.attempt(status, &meaning);
  if (name == nullptr || meaning == nullptr) return join_text("error ", int{status});
  return join_text(meaning, " (", name, ")");
}

std::string explain(nvrtcResult status) { return nvrtcGetErrorString(status); }
std::string explain(cublasStatus_t status) { return cublasLtGetStatusName(status); }

std::string explain(cudnnStatus_t status) {
  std::array<char, 1024> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size() - 1);
  // The detail is a trace through cuDNN, with the cause on its first line.
  const std::string_view trace = detail.data();
  return join_text(cudnnGetErrorString(status), trace.empty() ? "" : " ",
                   trace.substr(0, trace.find('\n')));
}

std::string explain(cusolverStatus_t status) { return join_text("error ", int{status}); }
std::string explain(cufftResult status) { return join_text("error ", int{status}); }

std::string explain(ncclResult_t status) {
  return join_text(ncclGetErrorString(status), " ", ncclGetLastError(nullptr));
}

bool driver_is_lost() { return forked; }

void require_driver() {
  require(
      !forked,
      "a GPU cannot be used in a process that was forked after its parent first looked for one. "
      "Keep workers on mx.cpu(), or start them with multiprocessing's \"spawn\" method.");
}

void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

}  // namespace mxrt::cuda
