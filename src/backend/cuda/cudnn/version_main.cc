// A program that prints the version of a cuDNN, that of its CUDA, and its path. cudnn_version.h
// says why it is one.

#include <dlfcn.h>
#include <link.h>

#include <cstdio>

int main(int count, char** arguments) {
  void* library = count == 2 ? dlopen(arguments[1], RTLD_NOW) : nullptr;
  if (library == nullptr) return 1;
  using Query = size_t (*)();
  const auto version = reinterpret_cast<Query>(dlsym(library, "cudnnGetVersion"));
  const auto cuda_version = reinterpret_cast<Query>(dlsym(library, "cudnnGetCudartVersion"));
  link_map* loaded = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));
  if (version == nullptr || cuda_version == nullptr) return 1;
  std::printf("%zu %zu %s", version(), cuda_version(), loaded->l_name);
  return 0;
}
