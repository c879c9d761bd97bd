# What `cmake --install` installs. scripts/package makes a .deb of the same, by the rules in debian/.
include(GNUInstallDirs)

install(TARGETS varve)
# Debian 12's C++ runtime is older than the compiler's, so the program brings its own.
set_target_properties(varve PROPERTIES INSTALL_RPATH $ORIGIN/../lib/varve)
foreach(library libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(REAL_PATH ${path} path)
  install(FILES ${path} DESTINATION lib/varve RENAME ${library})
endforeach()
install(FILES varve.service DESTINATION lib/systemd/system)
install(FILES varve.sysusers DESTINATION lib/sysusers.d RENAME varve.conf)
install(FILES varve.toml DESTINATION ${CMAKE_INSTALL_DATADIR}/varve)
install(DIRECTORY ../grafana DESTINATION ${CMAKE_INSTALL_DATADIR}/varve)
install(FILES ../README.md ${PROJECT_BINARY_DIR}/server/page/notices.txt TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

# The man page takes its options from the program's own help.
set(man_page ${CMAKE_CURRENT_BINARY_DIR}/varve.1)
add_custom_command(OUTPUT ${man_page}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man-page $<TARGET_FILE:varve> ${man_page}
  DEPENDS varve make-man-page varve.1.in
  COMMENT "Writing the man page"
  VERBATIM)
add_custom_target(man_page ALL DEPENDS ${man_page})
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
