#include "backend/cuda/cudnn/version.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <sstream>

#include "backend/cuda/search_path.h"

namespace mxrt::cuda {

std::optional<CudnnVersion> ask_cudnn_apart(const std::string& file) {
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) return std::nullopt;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  std::string program = own_folder() / "mxrt-cudnn-version";
  std::string argument = file;
  const std::array<char*, 3> arguments{program.data(), argument.data(), nullptr};
  pid_t child = 0;
  const int failure =
      ::posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);

  std::string output;
  std::array<char, 4096> part{};
  for (ssize_t size = 0;
       (size = TEMP_FAILURE_RETRY(::read(pipe[0], part.data(), part.size()))) > 0;)
    output.append(part.data(), size);
  ::close(pipe[0]);
  if (failure == 0) TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));

  // cuDNN's log may come first.
  std::istringstream answer(output.substr(output.rfind('\n') + 1));
  CudnnVersion found;
  if (!std::getline(answer >> found.cudnn >> found.cuda >> std::ws, found.path))
    return std::nullopt;
  return found;
}

}  // namespace mxrt::cuda
