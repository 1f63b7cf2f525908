#include "base/environment.h"

#include <strings.h>

#include <cstdlib>
#include <string>

namespace mxrt {

std::string_view environment_text(const char* name) {
  const char* given = std::getenv(name);
  return given != nullptr ? given : "";
}

bool environment_flag(const char* name, bool usual) {
  const std::string text(environment_text(name));
  return text.empty() ? usual : text != "0" && strcasecmp(text.c_str(), "false") != 0;
}

}  // namespace mxrt
