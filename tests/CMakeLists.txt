find_package(doctest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

file(GLOB support CONFIGURE_DEPENDS support/*.cc)
add_library(test_support OBJECT ${support})
target_link_libraries(test_support PUBLIC doctest::doctest nanwatch_cli)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS NANWATCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# tests/FOLDER/*.cc become the program FOLDER_tests.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(sources MATCHES "_test\\.cc")
    add_executable(${folder}_tests)
    nanwatch_sources(${folder}_tests ${CMAKE_CURRENT_SOURCE_DIR} ${sources})
    target_link_libraries(${folder}_tests PRIVATE test_support)
    # Test bodies gain nothing from optimisation, and compile several times faster without.
    target_compile_options(${folder}_tests PRIVATE -O0)
    add_test(NAME ${folder} COMMAND ${folder}_tests)
  endif()
endforeach()

# tests/cli/test_*.py drive the built program, with nothing but Python's standard library.
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME cli.${name} COMMAND Python3::Interpreter -B -m unittest ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli.${name} PROPERTIES ENVIRONMENT NANWATCH=$<TARGET_FILE:nanwatch>)
endforeach()

# The longest start first, so that none runs alone at the end.
set_tests_properties(cli.test_watch cli.test_run cli.test_protection cli.test_stop
                     PROPERTIES COST 100)

# The tests that start the daemon's threads. ThreadSanitizer builds and runs only these.
add_custom_target(threaded_tests)
add_dependencies(threaded_tests nanwatch)
get_directory_property(threaded TESTS)
list(FILTER threaded INCLUDE REGEX
     "^(alert|daemon|decode|job|serve|store|util|cli\\.test_(alerts|routes|run|stop|sweeps|watch.*))$")
foreach(name IN LISTS threaded)
  set_tests_properties(${name} PROPERTIES LABELS threaded)
  if(TARGET ${name}_tests)
    add_dependencies(threaded_tests ${name}_tests)
  endif()
endforeach()
