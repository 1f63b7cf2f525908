#include "driver/module.h"

#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "machine/call.h"

// The x86-64 ABI's way to a module's thread-local storage. It takes a module and an offset.
extern "C" char* __tls_get_addr(const size_t*);  // NOLINT(bugprone-reserved-identifier)

namespace stand_in {
namespace {

template <class T>
T read_at(const void* image, size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const char*>(image) + offset, sizeof(T));
  return value;
}

void* open_library(std::string_view object) {
  // Kernels are linked to nothing, which is quicker, and find these by their symbols.
  for (const char* name : {"libm.so.6", "libgcc_s.so.1"}) dlopen(name, RTLD_NOW | RTLD_GLOBAL);

  // The loader knows libraries by their paths, so each needs a new one.
  static int loaded = 0;
  const auto path = std::filesystem::path(STAND_IN_COMPILED) /
                    ("loading-" + std::to_string(getpid()) + "-" + std::to_string(++loaded));
  std::ofstream(path, std::ios::binary) << object;
  void* library = dlopen(path.c_str(), RTLD_NOW);
  std::filesystem::remove(path);
  if (!library) throw Misuse(CUDA_ERROR_INVALID_IMAGE, dlerror());
  return library;
}

}  // namespace

bool is_elf(const void* image) {
  return std::strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) == 0;
}

std::string_view elf_at(const void* image) {
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  return {static_cast<const char*>(image), header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)};
}

Module::Module(std::string_view object)
    : library_(open_library(object)),
      target_(static_cast<const Target*>(dlsym(library_, "stand_in_target"))),
      runtime_(static_cast<Runtime*>(dlsym(library_, "stand_in_runtime"))) {
  require(target_ && runtime_, CUDA_ERROR_INVALID_IMAGE, "the NVRTC stand-in did not make this");
  const auto header = read_at<Elf64_Ehdr>(object.data(), 0);
  for (size_t i = 0; i < header.e_phnum; ++i) {
    const auto part = read_at<Elf64_Phdr>(object.data(), header.e_phoff + i * sizeof(Elf64_Phdr));
    if (part.p_type == PT_TLS) static_shared_bytes_ = part.p_memsz;
  }
}

const Kernel* Module::kernel(const std::string& name) const {
  return static_cast<const Kernel*>(dlsym(library_, ("stand_in_kernel_" + name).c_str()));
}

std::span<char> Module::static_shared() const {
  if (static_shared_bytes_ == 0) return {};
  std::array<size_t, 2> module_and_offset{};
  dlinfo(library_, RTLD_DI_TLS_MODID, module_and_offset.data());
  return {__tls_get_addr(module_and_offset.data()), static_shared_bytes_};
}

}  // namespace stand_in
