# The man pages, made from the manual in docs/, and the changelog. Without lowdown the build goes
# on with no pages, and check_package.cmake.in refuses to package it.
find_program(LOWDOWN lowdown)

# add_man_page(NAME SECTION CHAPTER): packaging/man/NAME.md frames the chapter from docs/.
function(add_man_page name section chapter)
  set(page ${PROJECT_BINARY_DIR}/${name}.${section})
  set(script ${PROJECT_SOURCE_DIR}/packaging/man/prepare.awk)
  set(inputs ${PROJECT_SOURCE_DIR}/docs/${chapter} ${PROJECT_SOURCE_DIR}/packaging/man/${name}.md)
  string(TOUPPER ${name} title)
  string(TIMESTAMP date %Y-%m-%d UTC)

  add_custom_command(
    OUTPUT ${page}.gz
    COMMAND awk -f ${script} ${inputs} > ${page}.md
    COMMAND ${LOWDOWN} -s -Tman --out-no-smarty --parse-no-autolink --parse-no-super
            -M title=${title} -M section=${section} -M date=${date}
            -M "source=jobherald ${PROJECT_VERSION}" < ${page}.md > ${page}
    # No hyphens inside keys and paths.
    COMMAND sed -i -e "/^.TH /i .nr HY 0" -e "/^.TH /a .nh" -e "/^.TH /a .ad l" ${page}
    COMMAND gzip -9nf ${page}
    DEPENDS ${script} ${inputs}
    VERBATIM)
  set(manual_files ${manual_files} ${page}.gz PARENT_SCOPE)
  install(FILES ${page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()

add_custom_command(
  OUTPUT changelog.gz
  COMMAND awk -f ${PROJECT_SOURCE_DIR}/packaging/changelog.awk ${PROJECT_SOURCE_DIR}/CHANGELOG.md
          > changelog
  COMMAND gzip -9nf changelog
  DEPENDS packaging/changelog.awk CHANGELOG.md
  VERBATIM)
install(FILES ${PROJECT_BINARY_DIR}/changelog.gz TYPE DOC)

set(manual_files changelog.gz)
if(LOWDOWN)
  add_man_page(jobherald 1 reference/commands.md)
  add_man_page(jobherald.ini 5 reference/settings.md)
else()
  message(STATUS "lowdown is missing: there will be no man pages, and cpack will refuse to run")
endif()

# So that whoever has built the program can install.
add_custom_target(manual DEPENDS ${manual_files})
add_dependencies(jobherald manual)
