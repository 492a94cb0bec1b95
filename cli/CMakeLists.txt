file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(hslm ${sources})
target_link_libraries(hslm PRIVATE diagnose audit)
add_custom_command(TARGET hslm POST_BUILD VERBATIM
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:hslm> $<TARGET_FILE_DIR:hslm>/hslm-train)

# The build folder is laid out like an installed tree, where the program finds its configs beside itself.
add_custom_target(shipped_configs ALL VERBATIM
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/share/hslm/configs)
add_dependencies(hslm shipped_configs)
if(TARGET cuda32)
  add_dependencies(hslm cuda32 cuda64)
endif()

# The man pages come from the program's own --help, so a cross build has them only if it can run what it built.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "The man pages are not built: a cross build needs CMAKE_CROSSCOMPILING_EMULATOR")
  return()
endif()
set(writer ${PROJECT_SOURCE_DIR}/packaging/write-man-pages)
set_target_properties(hslm PROPERTIES LINK_DEPENDS ${writer})
add_custom_command(TARGET hslm POST_BUILD VERBATIM
  COMMAND ${writer} ${PROJECT_BINARY_DIR}/share/man/man1 ${PROJECT_VERSION}
          ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:hslm>)
