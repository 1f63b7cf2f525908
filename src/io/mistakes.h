#pragma once

#include <string_view>

namespace mxrt::io {

/// How much of a file's start `refuse_lookalike` needs.
constexpr size_t kLookalikeBytes = 64;

/// Throws if the bytes begin something that is often found under a checkpoint's name, saying what.
void refuse_lookalike(std::string_view start);

/// The first character that is neither blank nor a UTF-8 byte order mark, or 0.
char first_character(std::string_view text);

}  // namespace mxrt::io
