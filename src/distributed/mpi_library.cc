#include "distributed/mpi_library.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "base/error.h"

namespace mxrt::distributed {
namespace {

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

/// MPICH's launcher sets the second when its ranks reach it through a port.
bool is_launched_by_pmi() { return is_set("PMI_RANK") || is_set("PMI_ID"); }

std::string& python_prefix() {
  static auto* const instance = new std::string;
  return *instance;
}

std::vector<std::string> candidates() {
  if (const char* chosen = std::getenv("MXRT_MPI_LIBRARY")) return {chosen};
  const bool open_mpi = is_set("OMPI_COMM_WORLD_SIZE");
  std::vector<std::string> files;
  // Slurm's PMIx can start either.
  if (open_mpi || !is_launched_by_pmi()) files = {"libmpi.so.40"};
  if (!open_mpi) files.insert(files.end(), {"libmpi.so.12", "libmpich.so.12"});
  std::vector<std::string> paths;
  for (const std::string& file : files) {
    if (!python_prefix().empty()) paths.push_back(python_prefix() + "/lib/" + file);
    paths.push_back(file);
  }
  return paths;
}

void* open_library() {
  std::string trouble;
  for (const std::string& path : candidates()) {
    // Open MPI's plug-ins look for its symbols among the global ones.
    if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)) return handle;
    trouble += join_text("\n  ", dlerror());
  }
  fail("no MPI library was found for this launcher. MXRT_MPI_LIBRARY can name it.", trouble);
}

/// A library of MPI 5 that keeps its own ABI gives the version -1.
bool has_standard_abi(void* library) {
  const auto version = reinterpret_cast<int (*)(int*, int*)>(dlsym(library, "MPI_Abi_get_version"));
  int major = -1;
  int minor = -1;
  if (version != nullptr) version(&major, &minor);
  require(major <= 1, "the MPI library has version ", major,
          " of the standard ABI, and mxrt knows only 1");
  return major == 1;
}

int64_t number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : std::strtoll(text, nullptr, 10);
}

}  // namespace

const char* variable_that_counts_peers() {
  for (const char* rank : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK"}) {
    if (number_in(rank) > 0) return rank;
  }
  // The nearest launcher comes first: mpirun may start one rank inside a larger job of Slurm's.
  for (const char* count : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MPI_LOCALNRANKS", "HOROVOD_SIZE",
                            "DMLC_NUM_WORKER", "SLURM_STEP_NUM_TASKS"}) {
    if (number_in(count) > 1) return count;
    if (is_set(count) && is_launched()) break;
  }
  return nullptr;
}

bool is_launched() {
  static const bool kLaunched =
      is_set("OMPI_COMM_WORLD_SIZE") || is_launched_by_pmi() || is_set("PMIX_RANK");
  return kLaunched;
}

void add_mpi_prefix(std::string prefix) { python_prefix() = std::move(prefix); }

// NOLINTNEXTLINE(*-member-init): the body sets every member
MpiLibrary::MpiLibrary() {
  void* const library = open_library();
  const auto find = [&](const char* name) {
    void* address = dlsym(library, name);
    require(address != nullptr, "the MPI library lacks ", name);
    return address;
  };
  const auto bind = [&]<class Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(find(name));
  };
  bind(init_thread, "MPI_Init_thread");
  bind(initialized, "MPI_Initialized");
  bind(query_thread, "MPI_Query_thread");
  bind(finalize, "MPI_Finalize");
  bind(finalized, "MPI_Finalized");
  bind(error_string, "MPI_Error_string");
  bind(comm_dup, "MPI_Comm_dup");
  bind(comm_set_errhandler, "MPI_Comm_set_errhandler");
  bind(comm_rank, "MPI_Comm_rank");
  bind(comm_size, "MPI_Comm_size");
  bind(test, "MPI_Test");
  bind(iallreduce, "MPI_Iallreduce");
  bind(iallgather, "MPI_Iallgather");
  bind(ibcast, "MPI_Ibcast");
  bind(isend, "MPI_Isend");
  bind(irecv, "MPI_Irecv");

  const bool open_mpi = dlsym(library, "ompi_mpi_comm_world") != nullptr;
  const bool standard = has_standard_abi(library);
  const auto handle = [&](const char* in_open_mpi, Handle in_mpich, Handle in_standard) {
    if (standard) return in_standard;
    return open_mpi ? reinterpret_cast<Handle>(find(in_open_mpi)) : in_mpich;
  };
  world = handle("ompi_mpi_comm_world", 0x44000000, 0x101);
  errors_return = handle("ompi_mpi_errors_return", 0x54000001, 0x143);
  byte = handle("ompi_mpi_byte", 0x4c00010d, 0x247);
  int8 = handle("ompi_mpi_int8_t", 0x4c000137, 0x240);
  int32 = handle("ompi_mpi_int32_t", 0x4c000439, 0x250);
  int64 = handle("ompi_mpi_int64_t", 0x4c00083a, 0x258);
  float32 = handle("ompi_mpi_float", 0x4c00040a, 0x210);
  float64 = handle("ompi_mpi_double", 0x4c00080b, 0x214);
  max = handle("ompi_mpi_op_max", 0x58000001, 0x23);
  min = handle("ompi_mpi_op_min", 0x58000002, 0x22);
  sum = handle("ompi_mpi_op_sum", 0x58000003, 0x21);
  product = handle("ompi_mpi_op_prod", 0x58000004, 0x24);
  status_ignore = standard || open_mpi ? 0 : 1;
  in_place = standard || open_mpi ? 1 : -1;
  thread_multiple = standard ? 4096 : 3;
}

void MpiLibrary::check(int status) const {
  if (status == 0) return;
  std::array<char, 1024> text{};
  int length = 0;
  error_string(status, text.data(), &length);
  fail("MPI failed: ", text.data());
}

}  // namespace mxrt::distributed
