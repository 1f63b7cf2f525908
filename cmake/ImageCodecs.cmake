# libjpeg-turbo and libpng are optional. Without them, decoding an image is an error that says so.

find_package(JPEG)
find_package(PNG 1.6)
if(JPEG_FOUND)
  file(STRINGS ${JPEG_INCLUDE_DIR}/jpeglib.h jpeg_is_turbo REGEX jpeg_crop_scanline)
endif()

if(jpeg_is_turbo AND PNG_FOUND)
  set_source_files_properties(src/io/image/decode.cc PROPERTIES
    COMPILE_DEFINITIONS MXRT_IMAGE_CODECS INCLUDE_DIRECTORIES "${JPEG_INCLUDE_DIRS};${PNG_INCLUDE_DIRS}")
  set(codec_libraries ${JPEG_LIBRARIES} ${PNG_LIBRARIES})
  target_link_libraries(runtime_objects PRIVATE ${codec_libraries})
else()
  message(WARNING "libjpeg-turbo or libpng is missing, so this build cannot decode images.")
endif()
