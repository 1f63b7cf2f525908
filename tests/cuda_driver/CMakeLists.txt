# Stand-ins for NVIDIA's libraries, which run the CUDA back end on the CPU. They are compiled
# against the real headers, from the wheels of the `test` group, and are never installed.

execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import nvidia; print(*nvidia.__path__, sep=';', end='')"
  OUTPUT_VARIABLE nvidia_wheels COMMAND_ERROR_IS_FATAL ANY)
find_path(CUDA_HEADERS cuda.h PATHS ${nvidia_wheels} PATH_SUFFIXES cu13/include NO_DEFAULT_PATH REQUIRED)
find_path(CUDNN_HEADERS cudnn.h PATHS ${nvidia_wheels} PATH_SUFFIXES cudnn/include NO_DEFAULT_PATH REQUIRED)
find_path(NCCL_HEADERS nccl.h PATHS ${nvidia_wheels} PATH_SUFFIXES nccl/include NO_DEFAULT_PATH REQUIRED)
add_library(nvidia_headers INTERFACE)
target_include_directories(nvidia_headers SYSTEM INTERFACE ${CUDA_HEADERS} ${CUDNN_HEADERS} ${NCCL_HEADERS})
target_compile_options(nvidia_headers INTERFACE -Wno-deprecated-declarations)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()  # the fibers are written for it
endif()

find_program(GXX g++ REQUIRED)
set(compiled ${CMAKE_CURRENT_BINARY_DIR}/compiled)
file(MAKE_DIRECTORY ${compiled})
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE -O1)
add_link_options(LINKER:--no-undefined LINKER:-Bsymbolic-functions)
add_custom_target(stand_ins)

# The devices, their memory and their streams, which all the libraries share.
file(GLOB sources CONFIGURE_DEPENDS machine/*.cc)
add_library(stand_in_machine SHARED ${sources})
target_include_directories(stand_in_machine PUBLIC .)
target_link_libraries(stand_in_machine PUBLIC nvidia_headers Threads::Threads ${CMAKE_DL_LIBS})
# Fortified longjmp refuses to leave a fiber's stack.
target_compile_options(stand_in_machine PRIVATE -U_FORTIFY_SOURCE)

foreach(part driver nvrtc cublas cudnn nccl)
  file(GLOB sources CONFIGURE_DEPENDS ${part}/*.cc)
  list(FILTER sources EXCLUDE REGEX /version.cc$)
  add_library(stand_in_${part} OBJECT ${sources})
  target_link_libraries(stand_in_${part} PUBLIC stand_in_machine)
endforeach()
set_source_files_properties(cublas/product.cc cudnn/convolution.cc driver/grid.cc machine/array.cc
  PROPERTIES COMPILE_OPTIONS "-O3;-fopenmp-simd")

# Compiled kernels are kept until a file that shapes them changes.
set(recipe "")
foreach(file kernel_abi.h nvrtc/builtins.h nvrtc/compile.cc nvrtc/translate.cc)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(MD5 recipe "${recipe}${text}")
endforeach()
set_source_files_properties(driver/module.cc nvrtc/compile.cc nccl/collectives.cc PROPERTIES COMPILE_DEFINITIONS
  STAND_IN_COMPILED="${compiled}")
set_property(SOURCE nvrtc/compile.cc APPEND PROPERTY COMPILE_DEFINITIONS STAND_IN_GXX="${GXX}"
  STAND_IN_BUILTINS="${CMAKE_CURRENT_SOURCE_DIR}/nvrtc/builtins.h" STAND_IN_RECIPE="${recipe}")

# It defines functions without the arguments that cuda.h gives them.
set_source_files_properties(driver/for_cudnn.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
foreach(part machine driver nvrtc cublas cudnn)
  compile_together(stand_in_${part} 20 .cc$)
endforeach()

function(add_stand_in part file cuda_version)
  math(EXPR major "${cuda_version} / 1000")
  set(target stand_in_${part}_${major})
  add_library(${target} SHARED ${ARGN})
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE nvidia_headers $<TARGET_NAME_IF_EXISTS:stand_in_${part}>)
  target_compile_definitions(${target} PRIVATE STAND_IN_CUDA_VERSION=${cuda_version})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} PREFIX "" SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY cuda${major})
  add_dependencies(stand_ins ${target})
endfunction()

foreach(cuda_version 12090 13000)
  math(EXPR major "${cuda_version} / 1000")
  add_stand_in(driver libcuda.so.1 ${cuda_version})
  add_stand_in(nvrtc libnvrtc.so.${major} ${cuda_version} nvrtc/version.cc)
  add_stand_in(cublas libcublasLt.so.${major} ${cuda_version} cublas/version.cc)
  add_stand_in(cudnn libcudnn.so.9 ${cuda_version})
  add_stand_in(cudnn_graph libcudnn_graph.so.9 ${cuda_version} cudnn/version.cc)
  target_link_options(stand_in_cudnn_graph_${major} PRIVATE LINKER:-z,nodelete)
  target_link_libraries(stand_in_cudnn_${major} PRIVATE stand_in_cudnn_graph_${major})
  add_stand_in(nccl libnccl.so.2 ${cuda_version} nccl/version.cc)
endforeach()

# It has no soname, or the loader would take it for the real library that it depends on.
# LD_LIBRARY_PATH chooses another version of that.
add_library(stand_in_planning MODULE planning/forward.cc)
target_link_libraries(stand_in_planning PRIVATE stand_in_machine ${CUDNN_HEADERS}/../lib/libcudnn.so.9)
target_link_options(stand_in_planning PRIVATE LINKER:--no-as-needed)
set_target_properties(stand_in_planning PROPERTIES OUTPUT_NAME libcudnn.so.9 PREFIX "" SUFFIX ""
  LIBRARY_OUTPUT_DIRECTORY planning)
add_dependencies(stand_ins stand_in_planning)
