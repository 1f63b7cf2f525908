// Runs a device's work, and turns the signals that it raises into the faults of a GPU. Device
// memory is opened on SIGSEGV too, so tell gdb `handle SIGSEGV nostop noprint`.
#pragma once

#include <cuda.h>

#include <functional>
#include <string>

namespace stand_in {

struct Work {
  std::string name;
  std::function<void()> run;
  // What events show, so that a race has the same winner every time.
  double microseconds = 10;
  size_t bytes = 0;  // that a copy or a memset moves
};

// The time during which devices run. Their memory is closed again when it ends.
class Running {
 public:
  Running();
  ~Running();
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  void run(CUctx_st& context, const Work& work);

 private:
  CUcontext previous_ = nullptr;
};

}  // namespace stand_in
