pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET GLOBAL libcjson)
pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET GLOBAL nettle)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)

hslm_layer(base PkgConfig::CJSON PkgConfig::NETTLE OpenMP::OpenMP_C m ${CMAKE_DL_LIBS})
target_link_libraries(base PUBLIC PkgConfig::UTF8PROC)
set_source_files_properties(os/linux/libraries.c PROPERTIES
                            COMPILE_DEFINITIONS LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
