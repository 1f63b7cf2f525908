// The objects behind one kind of handle. No handle is given out twice, so a stale one is noticed.
#pragma once

#include <bit>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "machine/call.h"

namespace stand_in {

template <class Handle, class Object, auto kInvalid>
class Handles {
 public:
  static Handle add(Object object) {
    static uintptr_t last = 0x1000;
    const auto handle = std::bit_cast<Handle>(last += 16);
    objects().emplace(handle, std::move(object));
    return handle;
  }

  static Object& at(Handle handle) {
    const auto found = objects().find(handle);
    require(found != objects().end(), kInvalid, "a handle is null or destroyed");
    return found->second;
  }

  static void remove(Handle handle) {
    at(handle);
    objects().erase(handle);
  }

 private:
  static std::unordered_map<Handle, Object>& objects() {
    static auto* all = new std::unordered_map<Handle, Object>;  // callers' destructors run late
    return *all;
  }
};

}  // namespace stand_in
