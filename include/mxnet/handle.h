#pragma once

#include <memory>
#include <stdexcept>

#include "mxnet/c_api.h"

namespace mxnet {

/// What the C++ API throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws if a function of the C ABI has failed.
inline void check(int status) {
  if (status != 0) throw Error(MXGetLastError());
}

/// Owns the handle that `make` writes, and ends it with `release`.
template <class Make>
std::shared_ptr<void> make_handle(int (*release)(void*), const Make& make) {
  void* handle = nullptr;
  check(make(&handle));
  return {handle, release};
}

}  // namespace mxnet
