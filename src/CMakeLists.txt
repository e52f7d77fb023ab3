# Builds the calling folder as the library nanwatch_NAME. The other arguments are the folders and
# libraries it may use, so these calls are the dependency graph of docs/architecture.md.
function(nanwatch_folder name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(nanwatch_${name} STATIC ${sources})
  target_include_directories(nanwatch_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(nanwatch_${name} PUBLIC ${ARGN})
endfunction()

# Compiles files into TARGET as `std::span<const EmbeddedFile> nanwatch::FUNCTION()`, each under
# its file name.
function(nanwatch_embed target function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cc)
  set(script ${PROJECT_SOURCE_DIR}/src/util/embed.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DOUTPUT=${output} "-DFILES=${ARGN}"
            -P ${script})
  target_sources(${target} PRIVATE ${output})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
