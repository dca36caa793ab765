# What `cmake --install` puts where.
include(GNUInstallDirs)

install(TARGETS jobherald)
install(FILES config/jobherald.ini DESTINATION ${CMAKE_INSTALL_DATADIR}/jobherald)
install(FILES systemd/jobherald.service DESTINATION lib/systemd/system)
install(FILES systemd/jobherald.sysusers DESTINATION lib/sysusers.d RENAME jobherald.conf)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
