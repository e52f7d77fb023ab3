# What `cmake --install` and the packages hold.
include(GNUInstallDirs)

# Libraries outside the system's folders, as from conda-forge or a module, stay found.
set_target_properties(nanwatch PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS nanwatch)

set(completion ${PROJECT_BINARY_DIR}/completion/nanwatch)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/completion)
install(CODE "execute_process(COMMAND \"$<TARGET_FILE:nanwatch>\" completion bash
                              OUTPUT_FILE \"${completion}\" COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${completion} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
# After `sudo cmake --install`, root's copy would be in the way of the next install.
install(CODE "file(REMOVE \"${completion}\")")

# Laid out as in the checkout, so the manual's links and paths hold. The program reads none of it.
set(data ${CMAKE_INSTALL_DATADIR}/nanwatch)
install(FILES LICENSE NOTICES.md DESTINATION ${data})
install(FILES README.md DESTINATION ${data} OPTIONAL)
install(DIRECTORY deploy docs parsers rules sample_logs DESTINATION ${data}
        PATTERN package EXCLUDE
        PATTERN *.sh PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                 WORLD_READ WORLD_EXECUTE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(CPACK_GENERATOR TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME nanwatch-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The nanwatch authors")
string(CONCAT CPACK_PACKAGE_DESCRIPTION
  "Follows the logs of an MPI or SLURM training job, stores its loss series,\n"
  "alerts when it diverges, and scans checkpoints for the one to resume from.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/staged.cmake)
set(CPACK_NANWATCH_DYGRAPHS ${NANWATCH_DYGRAPHS_DIR}/dygraph.min.js)
include(CPack)
