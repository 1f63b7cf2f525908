#include "c_api/boundary.h"

#include <array>
#include <sstream>

#include "mxnet/c_api.h"
#include "nnvm/c_api.h"

namespace mxrt::c {
namespace {

thread_local std::string last_error;

/// Front ends choose their exception class by these. They are in the order of ErrorKind.
constexpr std::array<std::string_view, 5> kKinds{"MXNetError", "ValueError", "IndexError",
                                                 "TypeError", "NotImplementedError"};

}  // namespace

void Entry::check() const {
  for (const Pointer& pointer : pointers) {
    if (!pointer.is_null) continue;
    std::istringstream all(names);
    std::string name;
    for (auto skip = &pointer - pointers.begin(); skip >= 0; --skip)
      std::getline(all >> std::ws, name, ',');
    fail(name, " is null");
  }
}

int report(const char* function) noexcept {
  const auto set = [&](ErrorKind kind, const char* message) {
    last_error = join_text(kKinds[static_cast<size_t>(kind)], ": ", function, ": ", message);
  };
  try {
    throw;
  } catch (const Error& error) {
    set(error.kind(), error.what());
  } catch (const std::exception& error) {
    set(ErrorKind::kGeneral, error.what());
  } catch (...) {
    set(ErrorKind::kGeneral, "a callback threw something that is not an exception");
  }
  return -1;
}

std::vector<std::string> texts(const char* const* first, int64_t count, std::string_view name) {
  const auto all = present_items(first, count, name);
  return {all.begin(), all.end()};
}

Settings settings(int64_t count, const char* const* keys, const char* const* values) {
  present_items(keys, count, "keys");
  present_items(values, count, "values");
  Settings all;
  for (int64_t i = 0; i < count; ++i) all[keys[i]] = values[i];
  return all;
}

const char** LentTexts::keep(std::vector<std::string> all) {
  texts_ = std::move(all);
  pointers_.clear();
  for (const std::string& text : texts_) pointers_.push_back(text.c_str());
  return pointers_.data();
}

}  // namespace mxrt::c

const char* MXGetLastError() { return mxrt::c::last_error.c_str(); }
const char* NNGetLastError() { return MXGetLastError(); }
void NNAPISetLastError(const char* message) {
  mxrt::c::last_error = message != nullptr ? message : "";
}
