cmake_minimum_required(VERSION 3.25)
project(nanwatch VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Says when, where and why a training run went NaN")

option(NANWATCH_TESTS "Build the tests" OFF)
option(NANWATCH_WERROR "Treat compiler warnings as errors" OFF)
set(NANWATCH_SANITIZE "" CACHE STRING "Value of -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Never add -ffast-math: it makes std::isnan return false.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")

# Designated initialisers leave fields at their defaults on purpose. g++ 12 reports a false
# -Wrestrict in std::string and false -Wmaybe-uninitialized in std::optional.
set(warnings -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND warnings -Wno-restrict -Wno-maybe-uninitialized -Wno-tsan)
endif()
if(NANWATCH_WERROR)
  list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
if(NANWATCH_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${NANWATCH_SANITIZE};-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=${NANWATCH_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(src)
if(NANWATCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
