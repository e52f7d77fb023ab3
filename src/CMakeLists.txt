# Every file would otherwise spend two seconds on these. One copy serves all folders.
add_library(nanwatch_headers OBJECT util/text.cc)
target_include_directories(nanwatch_headers PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(nanwatch_headers PUBLIC
  Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_precompile_headers(nanwatch_headers PRIVATE
  <algorithm> <array> <atomic> <chrono> <cmath> <condition_variable> <deque> <filesystem>
  <functional> <map> <memory> <mutex> <optional> <ranges> <set> <span> <sstream> <string> <thread>
  <unordered_map> <variant> <vector> <boost/describe.hpp> <fmt/ranges.h> <nlohmann/json.hpp>)

# Builds the calling folder, with its subfolders, as the library nanwatch_NAME. The other arguments
# are the libraries that it links with. .ci/layers.py says which folder may include which.
function(nanwatch_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/(cli/main|util/text)\\.cc$")
  add_library(nanwatch_${name} STATIC ${sources})
  target_link_libraries(nanwatch_${name} PUBLIC ${ARGN})
  target_precompile_headers(nanwatch_${name} REUSE_FROM nanwatch_headers)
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
