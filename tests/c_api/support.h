#pragma once

// Suites whose names start with Abi also run over the library of Apache's 1.9.1 wheel, which shows
// that they expect the right things. See tests/python/native/test_c_abi.py.

#include <gtest/gtest.h>

#include "mxnet/autograd.h"

#define OK(call) ASSERT_EQ(call, 0) << MXGetLastError()
#define REFUSED(call, words) \
  EXPECT_EQ(call, -1);       \
  EXPECT_NE(std::string(MXGetLastError()).find(words), std::string::npos) << MXGetLastError()

namespace mxnet::test {

using Floats = std::vector<float>;
using Names = std::vector<std::string>;
using Texts = std::vector<const char*>;
using Handle = std::shared_ptr<void>;

inline Array filled(const Shape& shape, float value) {
  return invoke("_full", {}, {{"shape", shape}, {"value", value}});
}

inline Handle variable(const char* name) {
  return make_handle(MXSymbolFree, [&](void** made) { return MXSymbolCreateVariable(name, made); });
}

/// The settings are keys and values in turn.
struct Settings {
  explicit Settings(const Texts& pairs) {
    for (size_t i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? keys : values).push_back(pairs[i]);
  }
  uint32_t count() const { return keys.size(); }
  Texts keys;
  Texts values;
};

inline Handle node(const char* op, const char* name, const std::vector<Handle>& inputs,
                   const Texts& pairs = {}) {
  OpHandle creator = nullptr;
  check(NNGetOpHandle(op, &creator));
  Settings given(pairs);
  const Handle symbol = make_handle(MXSymbolFree, [&](void** made) {
    return MXSymbolCreateAtomicSymbol(creator, given.count(), given.keys.data(),
                                      given.values.data(), made);
  });
  std::vector<SymbolHandle> handles;
  for (const Handle& input : inputs) handles.push_back(input.get());
  check(MXSymbolCompose(symbol.get(), name, handles.size(), nullptr, handles.data()));
  return symbol;
}

/// Two outputs from `data`, with the parameters fc_weight and fc_bias.
inline Handle dense() {
  return node("FullyConnected", "fc", {variable("data")}, {"num_hidden", "2"});
}

inline Names listed(int (*list)(void*, uint32_t*, const char***), const Handle& symbol) {
  uint32_t count = 0;
  const char** names = nullptr;
  check(list(symbol.get(), &count, &names));
  return {names, names + count};
}

inline std::filesystem::path scratch(const std::string& name) {
  return testing::TempDir() + std::to_string(getpid()) + name;
}

}  // namespace mxnet::test
