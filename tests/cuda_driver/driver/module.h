// A shared object that the NVRTC stand-in compiled, loaded into this process.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "kernel_abi.h"

namespace stand_in {

bool is_elf(const void* image);
// Only an image's own header tells its size.
std::string_view elf_at(const void* image);

class Module {
 public:
  explicit Module(std::string_view object);

  const Target& target() const { return *target_; }
  Runtime& runtime() const { return *runtime_; }
  // Null if there is none of that name.
  const Kernel* kernel(const std::string& name) const;

  // The `__shared__` variables of all its kernels, which are its thread-local storage.
  size_t static_shared_bytes() const { return static_shared_bytes_; }
  std::span<char> static_shared() const;

 private:
  void* library_;
  const Target* target_;
  Runtime* runtime_;
  size_t static_shared_bytes_ = 0;
};

}  // namespace stand_in
