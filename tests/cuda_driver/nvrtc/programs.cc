// The functions that NVRTC exports. They need no driver, and hold no lock.
#include <nvrtc.h>

#include <algorithm>
#include <map>
#include <string>

#include "machine/counters.h"
#include "nvrtc/compile.h"
#include "nvrtc/options.h"
#include "nvrtc/translate.h"
#include "ptx.h"
#include "settings.h"

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier)
  std::string source;
  std::string file_name;
  std::map<std::string, std::string> lowered_names;
  bool compiled = false;
  std::string log;
  std::string cubin;
  std::string ptx;
};

namespace stand_in {
namespace {

// The sizes of texts count their NUL.
std::string terminated(const std::string& text) { return text + '\0'; }

nvrtcResult give_size(nvrtcProgram program, std::string _nvrtcProgram::* part, size_t* size) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  *size = (program->*part).size();
  return NVRTC_SUCCESS;
}

nvrtcResult give(nvrtcProgram program, std::string _nvrtcProgram::* part, char* bytes) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  std::ranges::copy(program->*part, bytes);
  return NVRTC_SUCCESS;
}

}  // namespace

extern "C" {

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = nvrtc_version() / 1000;
  *minor = nvrtc_version() % 1000 / 10;
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult result) {
#define NAME(name) \
  if (result == (name)) return #name
  NAME(NVRTC_SUCCESS);
  NAME(NVRTC_ERROR_INVALID_INPUT);
  NAME(NVRTC_ERROR_INVALID_PROGRAM);
  NAME(NVRTC_ERROR_INVALID_OPTION);
  NAME(NVRTC_ERROR_COMPILATION);
  NAME(NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION);
  NAME(NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION);
  NAME(NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID);
#undef NAME
  return "NVRTC_ERROR unknown";
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = supported_targets().size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* targets) {
  std::ranges::copy(supported_targets(), targets);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int header_count, const char* const* /*headers*/,
                               const char* const* /*header_names*/) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (!source || header_count != 0) return NVRTC_ERROR_INVALID_INPUT;  // headers are not imitated
  *program = new _nvrtcProgram;
  (*program)->source = source;
  (*program)->file_name = name && *name ? name : "default_program";
  (*program)->log = terminated("");
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  if (!program || !*program) return NVRTC_ERROR_INVALID_PROGRAM;
  delete *program;
  *program = nullptr;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char* expression) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (program->compiled) return NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION;
  program->lowered_names.emplace(expression,
                                 "_Zlowered" + std::to_string(program->lowered_names.size()));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count_of_words,
                                const char* const* words) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  const Options options = parse_options(std::span(words, count_of_words));
  if (!options.complaint.empty()) {
    program->log = terminated("nvrtc: error: " + options.complaint + "\n");
    return NVRTC_ERROR_INVALID_OPTION;
  }
  count("nvrtc_compilations");
  Job job{program->file_name, program->source, options.for_preprocessor, options.capability,
          nvrtc_version()};
  for (const auto& [expression, name] : program->lowered_names) {
    job.source += export_kernel(name, expression);
  }
  job.fmad = options.fmad;
  const Compiled compiled = settings::count_only() ? Compiled{"nothing", ""} : compile(job);
  program->log = terminated(compiled.log);
  if (compiled.object.empty()) return NVRTC_ERROR_COMPILATION;
  program->compiled = true;
  program->cubin = options.cubin ? compiled.object : "";
  program->ptx = terminated(to_ptx(compiled.object));
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* expression, const char** name) {
  if (!program) return NVRTC_ERROR_INVALID_PROGRAM;
  if (!program->compiled) return NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION;
  const auto found = program->lowered_names.find(expression);
  if (found == program->lowered_names.end()) return NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID;
  *name = found->second.c_str();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return give_size(program, &_nvrtcProgram::log, size);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return give(program, &_nvrtcProgram::log, log);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return give_size(program, &_nvrtcProgram::cubin, size);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return give(program, &_nvrtcProgram::cubin, cubin);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  return give_size(program, &_nvrtcProgram::ptx, size);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) {
  return give(program, &_nvrtcProgram::ptx, ptx);
}

}  // extern "C"
}  // namespace stand_in
