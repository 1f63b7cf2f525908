#include "nvrtc/compile.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>

#include "nvrtc/translate.h"

namespace stand_in {
namespace {

namespace fs = std::filesystem;
using Command = std::vector<std::string>;

std::string contents(const fs::path& path) {
  std::ostringstream all;
  all << std::ifstream(path, std::ios::binary).rdbuf();
  return all.str();
}

bool succeeds(Command command, const fs::path& log) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0644);
  pid_t child = 0;
  const int failure = posix_spawn(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = -1;
  while (!failure && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

bool build(const Job& job, const fs::path& folder) {
  const fs::path source = folder / "source";
  const fs::path expanded = folder / "expanded.ii";
  std::ofstream(source) << "#line 1 " << fs::path(job.file_name) << "\n" << job.source;
  Command preprocess{STAND_IN_GXX,      "-E",    "-std=c++17", "-nostdinc", "-include",
                     STAND_IN_BUILTINS, "-xc++", source,       "-o",        expanded};
  preprocess.insert(preprocess.end(), job.preprocessor_options.begin(),
                    job.preprocessor_options.end());
  if (!succeeds(preprocess, folder / "log")) return false;

  const Translation translated = translate(contents(expanded));
  std::ofstream(expanded) << translated.text
                          << "\nextern \"C\" const stand_in::Target stand_in_target{"
                          << job.capability << ", " << job.cuda_version << ", "
                          << translated.kernel_count << "};\n";
  // GCC fuses only when it optimizes.
  const bool fuses = job.fmad && __builtin_cpu_supports("fma");
  return succeeds({STAND_IN_GXX,
                   "-std=c++17",
                   fuses ? "-O2" : "-O0",
                   fuses ? "-mfma" : "-mno-fma",
                   "-ffp-contract=fast",
                   "-fno-strict-aliasing",
                   "-fno-tree-loop-distribute-patterns",
                   "-w",
                   "-pipe",
                   "-fPIC",
                   "-shared",
                   "-nostdlib",
                   "-Wl,-Bsymbolic",
                   "-fno-builtin",
                   "-fno-exceptions",
                   "-fno-rtti",
                   "-fno-asynchronous-unwind-tables",
                   "-fno-threadsafe-statics",
                   "-fno-gnu-unique",
                   "-fsanitize=alignment,bounds",
                   "-fsanitize-undefined-trap-on-error",
                   expanded,
                   "-o",
                   folder / "object"},
                  folder / "log");
}

fs::path cached_path(const Job& job) {
  std::ostringstream key;
  key << STAND_IN_RECIPE << job.capability << ' ' << job.cuda_version << job.fmad << job.source;
  for (const std::string& option : job.preprocessor_options) key << '\0' << option;
  return fs::path(STAND_IN_COMPILED) / std::to_string(std::hash<std::string>()(key.str()));
}

}  // namespace

Compiled compile(const Job& job) {
  const fs::path cached = cached_path(job);
  std::string log;
  if (!fs::exists(cached)) {
    const fs::path folder = cached.string() + "-" + std::to_string(gettid());
    fs::create_directories(folder);
    if (build(job, folder)) fs::rename(folder / "object", cached);
    log = contents(folder / "log");
    fs::remove_all(folder);
  }
  return {contents(cached), log};
}

}  // namespace stand_in
