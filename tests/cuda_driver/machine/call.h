// How a call into a stand-in begins and fails.
#pragma once

#include <cuda.h>

#include <mutex>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "settings.h"

namespace stand_in {

struct Misuse : std::runtime_error {
  template <class Status>
  Misuse(Status code, const std::string& why)
      : std::runtime_error(why), status(code), of_driver(std::is_same_v<Status, CUresult>) {}

  int status;
  bool of_driver;
};

// A call fails that the caller could not have known to avoid.
struct Refusal : Misuse {
  using Misuse::Misuse;
};

template <class Status>
void require(bool holds, Status otherwise, const char* why) {
  if (!holds) throw Misuse(otherwise, why);
}

// Prints and counts, since a status alone says little, and its caller may drop it.
void report(const std::string& where, const std::string& why);
// Only keeps it for `last_report`.
void remember(const std::string& where, const std::string& why);
const std::string& last_report();

// Everything on the simulated machine happens under this lock.
std::unique_lock<std::mutex> lock_machine();

// Runs the body of a function that a library exports. It may return a status that is no misuse.
template <class Status, class Body>
Status answer(const char* function, Status when_driver_refuses, Body body) {
  try {
    const auto lock = lock_machine();
    if (settings::fails(function)) throw Refusal(when_driver_refuses, "it is set to fail");
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return Status{};
    } else {
      return body();
    }
  } catch (const Misuse& misuse) {
    (dynamic_cast<const Refusal*>(&misuse) ? remember : report)(function, misuse.what());
    const bool foreign = misuse.of_driver && !std::is_same_v<Status, CUresult>;
    return foreign ? when_driver_refuses : static_cast<Status>(misuse.status);
  }
}

}  // namespace stand_in
