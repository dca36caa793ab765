# These sources have the assembler take in other files.
get_filename_component(top ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)

set(signatures ${top}/collector/diagnose/signatures.txt)
set_source_files_properties(${top}/collector/diagnose/signatures.c PROPERTIES
                            COMPILE_DEFINITIONS SIGNATURES_FILE="${signatures}"
                            OBJECT_DEPENDS ${signatures})

file(GLOB formats CONFIGURE_DEPENDS ${top}/daemon/store/formats/*.sql)
set_source_files_properties(${top}/daemon/store/schema.c PROPERTIES
                            COMPILE_DEFINITIONS FORMATS_DIR="${top}/daemon/store/formats"
                            OBJECT_DEPENDS "${formats}")

set(style ${top}/cli/html/page.css)
set_source_files_properties(${top}/cli/html/page.c PROPERTIES
                            COMPILE_DEFINITIONS STYLE_FILE="${style}"
                            OBJECT_DEPENDS ${style})

# Link-time optimisation, which some distributions turn on, parts the assembler's labels from their
# users.
set_source_files_properties(${top}/collector/diagnose/signatures.c ${top}/daemon/store/schema.c
                            ${top}/cli/html/page.c PROPERTIES COMPILE_OPTIONS -fno-lto)
