# Adds the sources under ROOT to TARGET as one translation unit for each directory. Most of a file's
# time goes on instantiating the same standard and JSON templates as its neighbours, which a
# precompiled header does not save. So a file-local name must be unique in its directory.
# CMake's own unity files hold absolute paths, which would keep clones from sharing a ccache.
function(nanwatch_sources target root)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME unit)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${root})
    string(APPEND text_of_${unit} "#include \"${source}\"\n")
    list(APPEND units ${unit})
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    file(CONFIGURE OUTPUT ${unit}.unit.cc CONTENT "${text_of_${unit}}")
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${unit}.unit.cc)
  endforeach()
endfunction()

# Builds the calling folder, with its subfolders, as the library nanwatch_NAME, linked with the
# other arguments. Files named after APART are compiled on their own, and main.cc is left out.
# .ci/layers.py says which folder may include which.
function(nanwatch_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" APART)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  foreach(apart IN ITEMS main.cc ${given_APART})
    list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/${apart})
  endforeach()
  add_library(nanwatch_${name} STATIC ${given_APART})
  nanwatch_sources(nanwatch_${name} ${PROJECT_SOURCE_DIR}/src ${sources})
  target_include_directories(nanwatch_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(nanwatch_${name} PUBLIC ${given_UNPARSED_ARGUMENTS})
endfunction()

# Compiles files into TARGET as `std::span<const EmbeddedFile> nanwatch::FUNCTION()`, each under
# its file name.
function(nanwatch_embed target function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cc)
  set(script ${PROJECT_SOURCE_DIR}/src/util/embed.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DOUTPUT=${output} "-DFILES=${ARGN}"
            -P ${script})
  # A library of its own, or the target would compile only once all that it links with is built.
  add_library(${function} STATIC ${output})
  target_include_directories(${function} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE ${function})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
