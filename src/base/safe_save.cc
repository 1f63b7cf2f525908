#include "base/safe_save.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>
#include <sstream>

#include "base/interrupt.h"

namespace mxrt {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferBytes = size_t{64} << 10;
constexpr std::string_view kTemporaryPrefix = ".mxrt-";

fs::path folder_of(const fs::path& path) { return path.parent_path() / "."; }

std::string path_of(const Descriptor& file) { return join_text("/proc/self/fd/", file.get()); }

/// As /dev/stdout and /dev/fd/3 lead to. Such a link stands for an open file, whatever it reads as.
bool names_descriptor(const fs::path& path) {
  struct statfs system{};
  return ::statfs(folder_of(path).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/// Unlike `canonical`, this also follows a link to a file that is yet to be made.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link || names_descriptor(path)) return path;
    path = path.parent_path() / target;
  }
  throw SystemError(ELOOP, std::generic_category().message(ELOOP));
}

/// Whether the program has the file open to write and to read back, as NamedTemporaryFile does. It
/// would go on reading the old contents after a rename.
bool is_held_open(const struct stat& file) {
  std::error_code no_proc;
  return std::ranges::any_of(fs::directory_iterator("/proc/self/fd", no_proc), [&](const auto& e) {
    const int descriptor = std::stoi(e.path().filename());
    struct stat held{};
    return (::fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDWR &&
           ::fstat(descriptor, &held) == 0 && held.st_dev == file.st_dev &&
           held.st_ino == file.st_ino;
  });
}

/// Gives a file the owner, the mode and the access lists of another, or says that it may not.
bool copy_permissions(const fs::path& from, const struct stat& old, int to) {
  struct stat fresh{};
  check_system(::fstat(to, &fresh) == 0);
  const bool same_owner = fresh.st_uid == old.st_uid && fresh.st_gid == old.st_gid;
  if (!same_owner && ::fchown(to, old.st_uid, old.st_gid) != 0) return false;

  ::fremovexattr(to, "system.posix_acl_access");  // the folder may have passed one on
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(::listxattr(from.c_str(), names.data(), names.size()), 0));
  std::istringstream list(names);
  for (std::string name; std::getline(list, name, '\0');) {
    std::string value(XATTR_SIZE_MAX, '\0');
    const ssize_t bytes = ::getxattr(from.c_str(), name.c_str(), value.data(), value.size());
    if (bytes >= 0) ::fsetxattr(to, name.c_str(), value.data(), bytes, 0);
  }
  // A file system without modes refuses, and shows the same one for every file.
  return ::fchmod(to, old.st_mode & ALLPERMS) == 0 || fresh.st_mode == old.st_mode;
}

fs::path temporary_beside(const fs::path& target) {
  std::random_device random;
  return folder_of(target) / join_text(kTemporaryPrefix, random(), random(), ".tmp");
}

/// Where drafts must have names, a killed save leaves one. A younger one may be another host's.
void remove_stale_drafts(const fs::path& folder) {
  const auto stale = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with(kTemporaryPrefix) && path.extension() == ".tmp" &&
        fs::last_write_time(path, ignored) < stale)
      fs::remove(path, ignored);
  }
}

/// Makes a new name last through a power cut. Some file systems cannot, and the save still stands.
void sync_folder(const fs::path& folder) {
  const Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened) ::fsync(opened.get());
}

struct stat status_of(const Descriptor& file) {
  struct stat status{};
  check_system(::fstat(file.get(), &status) == 0);
  return status;
}

}  // namespace

Draft::Draft(std::string name) : name_(std::move(name)) {
  try {
    naming_errors([&] { open(); });
  } catch (...) {
    discard();
    throw;
  }
}

void Draft::open() {
  target_ = follow_links(local_path(name_));
  struct stat old{};
  if (::stat(target_.c_str(), &old) != 0) {
    check_system(errno == ENOENT && target_.has_filename() && open_beside(DEFFILEMODE));
    return;
  }
  if (S_ISDIR(old.st_mode)) throw SystemError(EISDIR, "it is a folder, not a file");
  check_system(::faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) == 0);

  const bool is_plain = S_ISREG(old.st_mode) && !names_descriptor(target_);
  if (is_plain && !open_beside(S_IRUSR | S_IWUSR))
    check_system(errno == EACCES || errno == EPERM || errno == EROFS);  // the folder is closed
  in_place_ = !contents_ || old.st_size == 0 || is_held_open(old) ||
              !copy_permissions(target_, old, contents_.get());
  if (!contents_) contents_ = scratch_file();
}

bool Draft::open_beside(mode_t mode) {
  const fs::path folder = folder_of(target_);
  // Not for reading, or another thread's save would take it for one that the program holds open.
  constexpr int kFlags = O_WRONLY | O_CLOEXEC;
  contents_ = Descriptor(::open(folder.c_str(), kFlags | O_TMPFILE, mode));
  // Only through /proc can such a file get a name.
  if (contents_ && ::access(path_of(contents_).c_str(), F_OK) == 0) return true;
  contents_ = Descriptor();
  remove_stale_drafts(folder);
  fs::path temporary = temporary_beside(target_);
  contents_ = Descriptor(::open(temporary.c_str(), kFlags | O_CREAT | O_EXCL, mode));
  if (contents_) temporary_ = std::move(temporary);
  return bool(contents_);
}

void Draft::write(const void* data, size_t bytes) {
  if (buffer_.size() + bytes > kBufferBytes) {
    write_all(contents_.get(), buffer_.data(), buffer_.size());
    buffer_.clear();
  }
  if (bytes > kBufferBytes) return write_all(contents_.get(), data, bytes);
  buffer_.append(static_cast<const char*>(data), bytes);
}

/// Does all that may fail for lack of room.
void Draft::complete() {
  write_all(contents_.get(), buffer_.data(), buffer_.size());
  buffer_.clear();
  if (!in_place_) {
    check_system(::fsync(contents_.get()) == 0);
    // Freeing a large file is slow. Held open, it cannot come between the renames of a checkpoint.
    old_ = Descriptor(::open(target_.c_str(), O_PATH | O_CLOEXEC));
  } else if (std::error_code unknown; fs::is_regular_file(target_, unknown)) {
    old_ = open_file(target_, O_WRONLY);
    if (::fallocate(old_.get(), FALLOC_FL_KEEP_SIZE, 0, status_of(contents_).st_size) != 0)
      check_system(errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
  }
}

void Draft::copy_into_place() {
  const Descriptor from =
      open_file(temporary_.empty() ? path_of(contents_) : temporary_.string(), O_RDONLY);
  if (!old_) {
    // Opened only now, since that waits for a pipe's reader, who may want another file first.
    const Descriptor to = open_file(target_, O_WRONLY);
    return copy_rest(from.get(), to.get());
  }
  const Interruptible never(false);
  copy_rest(from.get(), old_.get());
  check_system(::ftruncate(old_.get(), status_of(from).st_size) == 0 && ::fsync(old_.get()) == 0);
}

/// No system call puts a file without a name in the place of another, so only a new file gets its
/// own name at once.
void Draft::give_name() {
  const auto link_as = [&](const fs::path& name) {
    const std::string source = path_of(contents_);
    return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  if (!temporary_.empty() || (!old_ && link_as(target_))) return;
  fs::path temporary = temporary_beside(target_);
  check_system(link_as(temporary));
  temporary_ = std::move(temporary);
}

void Draft::rename_into_place() {
  if (temporary_.empty()) return;
  if (::rename(temporary_.c_str(), target_.c_str()) == 0) return temporary_.clear();
  check_system(errno == EBUSY);  // it is mounted there, as Docker does with a single file
  in_place_ = true;
  complete();
  copy_into_place();
}

void Draft::commit(std::span<Draft* const> drafts) {
  const auto each = [&](std::optional<bool> in_place, void (Draft::*step)()) {
    for (Draft* draft : drafts) {
      if (draft->in_place_ == in_place.value_or(draft->in_place_))
        draft->naming_errors([&] { (draft->*step)(); });
    }
  };
  each(std::nullopt, &Draft::complete);
  each(true, &Draft::copy_into_place);
  each(false, &Draft::give_name);
  each(false, &Draft::rename_into_place);
  for (Draft* draft : drafts) {
    if (!draft->in_place_) sync_folder(folder_of(draft->target_));
    draft->discard();
  }
}

void Draft::commit() { commit(std::array{this}); }

void Draft::discard() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
  temporary_.clear();
  contents_ = Descriptor();
  old_ = Descriptor();
}

}  // namespace mxrt
