# Most of a small source's time goes to its headers, and to the templates that it shares with its
# neighbours. tools/lint reads each source alone, and so still finds a missing #include.

function(precompile_standard_headers target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <atomic> <cmath> <deque> <functional> <map> <memory> <mutex> <numeric> <optional>
    <span> <string> <unordered_map> <unordered_set> <variant> <vector> <condition_variable> <thread> ${ARGN})
endfunction()

# A unity build: compiles up to `count` sources of a folder as one, of those that match `pattern`.
# So the names in their anonymous namespaces must differ.
function(compile_together target count pattern)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "${pattern}")
  set(merged "")
  foreach(source IN LISTS sources)
    foreach(reason SKIP_UNITY_BUILD_INCLUSION COMPILE_OPTIONS COMPILE_DEFINITIONS)
      get_source_file_property(apart ${source} ${reason})
      if(apart)
        break()
      endif()
    endforeach()
    if(NOT apart)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME folder)
      list(LENGTH in_${folder} earlier)
      math(EXPR part "${earlier} / ${count}")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${part})
      list(APPEND in_${folder} ${source})
      list(APPEND merged ${source})
    endif()
  endforeach()
  # Every file of operators has a `kFamily`.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    UNITY_BUILD_UNIQUE_ID MXRT_SOURCE UNITY_BUILD_CODE_BEFORE_INCLUDE "#define kFamily MXRT_SOURCE")

  # Never built. It gives each source a line in compile_commands.json, for editors and the linter.
  add_library(${target}_apart OBJECT EXCLUDE_FROM_ALL ${merged})
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS LINK_LIBRARIES)
    get_property(value TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${target}_apart PROPERTY ${property} ${value})
  endforeach()
endfunction()
