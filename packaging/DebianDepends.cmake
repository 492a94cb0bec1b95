# CPack runs this before each generator. Its own use of dpkg-shlibdeps would take in the modules, and so make cuBLAS and
# MPI hard dependencies; only the program's libraries are.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()
file(WRITE ${CPACK_HSLM_SCRATCH}/debian/control "") # dpkg-shlibdeps wants one
execute_process(COMMAND dpkg-shlibdeps -O ${CPACK_HSLM_PROGRAM} WORKING_DIRECTORY ${CPACK_HSLM_SCRATCH}
                OUTPUT_VARIABLE found ERROR_VARIABLE complaints OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT found MATCHES "^shlibs:Depends=(.+)")
  message(FATAL_ERROR "A .deb needs dpkg-dev, and a native build against Debian's libraries; "
                      "`cpack -G TGZ` needs neither.\n${complaints}")
endif()
# libarchive is loaded on first use, so dpkg-shlibdeps does not see it. Newer systems have it under the second name.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${CMAKE_MATCH_1}, libarchive13 | libarchive13t64")
