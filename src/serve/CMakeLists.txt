# Debian's CMake package for prometheus-cpp demands an HTTP server that the core library lacks.
find_path(PROMETHEUS_INCLUDE_DIR prometheus/text_serializer.h REQUIRED)
find_library(PROMETHEUS_CORE_LIBRARY prometheus-cpp-core REQUIRED)
find_path(NANWATCH_DYGRAPHS_DIR dygraph.min.js
  PATHS /usr/share/javascript/dygraphs ${PROJECT_SOURCE_DIR}/node_modules/dygraphs/dist
  NO_DEFAULT_PATH DOC "The folder that holds dygraph.min.js and dygraph.css")
if(NOT NANWATCH_DYGRAPHS_DIR)
  message(FATAL_ERROR "dygraphs was not found. Install libjs-dygraphs, run `npm ci --omit=dev`, "
                      "or set NANWATCH_DYGRAPHS_DIR to the folder that holds dygraph.min.js.")
endif()

nanwatch_folder(serve nanwatch_store nanwatch_checkpoint)
target_include_directories(nanwatch_serve SYSTEM PRIVATE ${PROMETHEUS_INCLUDE_DIR})
target_link_libraries(nanwatch_serve PRIVATE Boost::headers ${PROMETHEUS_CORE_LIBRARY})

# The page is these files in this order.
set(page page.css dom.js source.js axis.js marks.js curve.js chart.js rank_map.js sections.js
         app.js)
list(TRANSFORM page PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
nanwatch_embed(nanwatch_serve page_files
  ${NANWATCH_DYGRAPHS_DIR}/dygraph.css ${NANWATCH_DYGRAPHS_DIR}/dygraph.min.js ${page})
