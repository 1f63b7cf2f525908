#pragma once

// The one way in which C++ and Python save a file. docs/formats.md says what it promises.

#include <filesystem>
#include <span>

#include "base/file.h"

namespace mxrt {

/// The next contents of a file. Until `commit` they are in a file with no name, so a failure or a
/// kill leaves the old file as it was, and nothing beside it. Every error names the file.
class Draft {
 public:
  explicit Draft(std::string name);
  ~Draft() { discard(); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  void write(const void* data, size_t bytes);
  /// For a writer with a buffer of its own, in place of `write`.
  int descriptor() const { return contents_.get(); }

  /// Puts drafts in the place of their files, once all of them are complete and on the disk.
  static void commit(std::span<Draft* const> drafts);
  void commit();
  void discard();

  /// Runs `body`, and puts the file's name before the message of an Error that it throws.
  template <class Body>
  void naming_errors(const Body& body) const {
    try {
      body();
    } catch (const SystemError& error) {
      throw SystemError(error.code(), join_text("cannot save '", name_, "': ", error.what()));
    } catch (const Error& error) {
      fail_as(error.kind(), "cannot save '", name_, "': ", error.what());
    }
  }

 private:
  void open();
  bool open_beside(mode_t mode);
  void complete();
  void copy_into_place();
  void give_name();
  void rename_into_place();

  std::string name_;
  /// With symbolic links followed.
  std::filesystem::path target_;
  /// The name that the contents have on their way there, if any.
  std::filesystem::path temporary_;
  Descriptor contents_;
  std::string buffer_;
  /// Whether the contents are copied into the file that is there, and do not replace it.
  bool in_place_ = false;
  Descriptor old_;
};

}  // namespace mxrt
