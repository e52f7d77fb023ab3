# CPack runs this between staging a package's files and archiving them.
set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  set(bundle --bundle)
endif()
execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND python3 -B ${CMAKE_CURRENT_LIST_DIR}/third_party.py ${prefix} ${bundle}
          --dygraphs ${CPACK_NANWATCH_DYGRAPHS})
