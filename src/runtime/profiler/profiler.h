#pragma once

// Records what runs, as a Chrome trace and as statistics by name.

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/compile.h"

namespace mxrt::profiler {

struct Settings {
  std::string filename = "profile.json";
  /// Executors and hybridized blocks, with their kernels.
  bool graphs = true;
  /// Single operators.
  bool operators = true;
  bool memory = true;
  bool statistics = false;
  /// Writes to the file every `period` seconds and at a stop, and not only when asked to.
  bool continuous = true;
  double period = 1;
};

void configure(Settings settings);
/// Both first wait for the work that is under way. Starting throws if the file cannot be written.
void set_running(bool running);
void set_paused(bool paused);
/// Adds the events so far to the file. With `finished`, it also stops.
void dump(bool finished);

/// Read at every call, so that it can cost one load. Use `is_active`.
extern std::atomic<bool> active;
inline bool is_active() { return active.load(std::memory_order_relaxed); }

/// In microseconds.
double now();
// These do nothing unless the profiler is active.
void add_span(std::string_view category, std::string_view name, double start);
void add_counter(std::string_view category, std::string_view name, double value);
/// `scope` is 'g' for global, 'p' for process or 't' for thread.
void add_marker(std::string_view category, std::string_view name, char scope);

/// Runs a plan and records it. On a GPU it waits for the plan's end.
void run_recorded(const compiler::Program& program, std::span<const compiler::Tensor> inputs,
                  std::span<std::byte* const> outputs, const compiler::Arguments& arguments,
                  compiler::Observers observers);

/// Counts what this thread runs as part of a Python operator, or with "" no longer. Returns the
/// previous name.
std::string set_custom_operator(std::string name);

/// Microseconds for a span, and else the counter's own unit.
struct Statistic {
  std::string category;
  std::string name;
  int64_t count = 0;
  double total = 0;
  double least = 0;
  double most = 0;
};

/// The category of the counter of bytes in use.
constexpr std::string_view kMemory = "Device Storage";

std::vector<Statistic> statistics(bool reset);

}  // namespace mxrt::profiler
