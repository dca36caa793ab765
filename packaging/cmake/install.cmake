# What `cmake --install` puts where. The packages hold the same files.
include(GNUInstallDirs)

install(TARGETS jobherald)
install(FILES config/jobherald.ini config/capture.ini DESTINATION ${CMAKE_INSTALL_DATADIR}/jobherald)
install(FILES config/prometheus-rules.yml config/grafana-dashboard.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/jobherald)
install(FILES systemd/jobherald.sysusers DESTINATION lib/sysusers.d RENAME jobherald.conf)
install(FILES packaging/completion.bash RENAME jobherald
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(PROGRAMS packaging/may-restart packaging/make-capture-ini
        DESTINATION ${CMAKE_INSTALL_DATADIR}/jobherald)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs TYPE DOC)

configure_file(packaging/cmake/install_by_prefix.cmake.in install_by_prefix.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/install_by_prefix.cmake)

include(packaging/cmake/manual.cmake)
include(packaging/cmake/packages.cmake)
