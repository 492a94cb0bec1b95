pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET GLOBAL libcjson)
pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET GLOBAL nettle)

hslm_layer(base PkgConfig::CJSON PkgConfig::NETTLE OpenMP::OpenMP_C m ${CMAKE_DL_LIBS})
set_source_files_properties(os/linux/libraries.c PROPERTIES
                            COMPILE_DEFINITIONS LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
