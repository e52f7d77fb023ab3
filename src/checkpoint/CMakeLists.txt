pkg_check_modules(checkpoint_libraries REQUIRED IMPORTED_TARGET GLOBAL
                  libarchive libhwy protobuf-lite re2 zlib)
find_library(LEVELDB_LIBRARY leveldb REQUIRED)
find_path(LEVELDB_INCLUDE_DIR leveldb/table.h REQUIRED)
find_program(PROTOC protoc REQUIRED)

nanwatch_folder(checkpoint nanwatch_util APART count/cpu_counter.cc formats/table_rows.cc)
target_link_libraries(nanwatch_checkpoint PRIVATE
  PkgConfig::checkpoint_libraries ${LEVELDB_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(nanwatch_checkpoint SYSTEM PRIVATE
  ${LEVELDB_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(formats/table_rows.cc PROPERTIES COMPILE_OPTIONS -fno-rtti)

add_custom_command(OUTPUT bundle.pb.cc bundle.pb.h DEPENDS formats/bundle.proto VERBATIM
  COMMAND ${PROTOC} --cpp_out=. --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/formats bundle.proto)
add_library(bundle_proto STATIC bundle.pb.cc)
target_compile_options(bundle_proto PRIVATE -w)
target_link_libraries(bundle_proto PRIVATE PkgConfig::checkpoint_libraries)
target_link_libraries(nanwatch_checkpoint PRIVATE bundle_proto)

if(NANWATCH_HAS_CUDA)
  # A library of its own, so that nvcc sees none of the other libraries' flags.
  add_library(nanwatch_cuda STATIC count/cuda_counter.cu)
  target_include_directories(nanwatch_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(nanwatch_checkpoint PRIVATE nanwatch_cuda)
  target_compile_definitions(nanwatch_checkpoint PRIVATE NANWATCH_HAS_CUDA)
endif()
