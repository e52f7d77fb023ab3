find_path(NANWATCH_DYGRAPHS_DIR dygraph.min.js
  PATHS /usr/share/javascript/dygraphs ${PROJECT_SOURCE_DIR}/node_modules/dygraphs/dist
  NO_DEFAULT_PATH DOC "The folder that holds dygraph.min.js and dygraph.css")
if(NOT NANWATCH_DYGRAPHS_DIR)
  message(FATAL_ERROR "dygraphs was not found. Install libjs-dygraphs, run `npm ci --omit=dev`, "
                      "or set NANWATCH_DYGRAPHS_DIR to the folder that holds dygraph.min.js.")
endif()

nanwatch_folder(render nanwatch_ingest nanwatch_resume nanwatch_series)

# The page is these files in this order.
set(page page.css dom.js patch.js address.js source.js feed.js axis.js marks.js curve.js
         overlay.js reading.js gestures.js plot.js chart.js rank_map.js sections.js run_page.js
         run_order.js run_list.js app.js)
list(TRANSFORM page PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
nanwatch_embed(nanwatch_render page_files
  ${NANWATCH_DYGRAPHS_DIR}/dygraph.css ${NANWATCH_DYGRAPHS_DIR}/dygraph.min.js ${page})
