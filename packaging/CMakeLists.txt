# What `cmake --install` installs. scripts/package makes a .deb of the same, by the rules in debian/.
include(GNUInstallDirs)

install(TARGETS varve)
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
