# libjpeg-turbo and libpng are optional. Without them, decoding an image is an error that says so.

option(MXRT_REQUIRE_CODECS "Fail without libjpeg-turbo and libpng" OFF)

find_package(JPEG)
find_package(PNG 1.6)
# Before 2.1, decoding only a part of an image can give wrong pixels, as for progressive files.
if(JPEG_FOUND)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${JPEG_INCLUDE_DIRS})
  unset(jpeg_is_recent CACHE)  # the library may have been replaced since the last look
  check_c_source_compiles([[
    #include <jconfig.h>
    #if LIBJPEG_TURBO_VERSION_NUMBER < 2001000
    #error
    #endif
    int main(void) { return 0; }]] jpeg_is_recent)
  unset(CMAKE_REQUIRED_INCLUDES)
endif()

if(JPEG_FOUND AND jpeg_is_recent AND PNG_FOUND)
  set_source_files_properties(src/io/image/decode.cc PROPERTIES
    COMPILE_DEFINITIONS MXRT_IMAGE_CODECS INCLUDE_DIRECTORIES "${JPEG_INCLUDE_DIRS};${PNG_INCLUDE_DIRS}")
  set(codec_libraries ${JPEG_LIBRARIES} ${PNG_LIBRARIES})
  target_link_libraries(runtime_objects PRIVATE ${codec_libraries})
elseif(MXRT_REQUIRE_CODECS)
  message(FATAL_ERROR
    "To decode images, mxrt needs the headers of libjpeg-turbo 2.1 or later, and of libpng 1.6:\n"
    "  apt-get install libjpeg-dev libpng-dev libstb-dev libtiff-dev libwebp-dev\n"
    "  dnf install libjpeg-turbo-devel libpng-devel stb-devel libtiff-devel libwebp-devel\n"
    "The last three add BMP, TIFF and WebP. To do without images, give pip "
    "`-C cmake.define.MXRT_REQUIRE_CODECS=OFF`.")
else()
  message(WARNING "Without libjpeg-turbo 2.1 or later and libpng 1.6, this build cannot decode images.")
endif()
