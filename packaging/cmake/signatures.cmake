# signatures.c has the assembler take in signatures.txt.
get_filename_component(folder ${CMAKE_CURRENT_LIST_DIR}/../../collector/diagnose ABSOLUTE)
set_source_files_properties(${folder}/signatures.c PROPERTIES
                            COMPILE_DEFINITIONS SIGNATURES_FILE="${folder}/signatures.txt"
                            OBJECT_DEPENDS ${folder}/signatures.txt)
