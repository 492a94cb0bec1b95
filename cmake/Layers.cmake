# hslm_layer(NAME [LIBRARY...]): a static library of the C files in and below this folder, built once.
# Folders that add_subdirectory has already taken are left out.
function(hslm_layer name)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.c)
  get_directory_property(apart SUBDIRECTORIES)
  foreach(folder ${apart})
    cmake_path(GET folder FILENAME folder)
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
  endforeach()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# hslm_sealed(NAME EXPORT symbol AS new_name OBJECTS object_library... [SEALED name...]): joins objects into one whose only global
# symbol is `symbol`, under its new name. One source can then be built many times with no macro around its names, and no
# build can call into another by mistake. The result is the static library NAME.
function(hslm_sealed name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPORT;AS" "OBJECTS;SEALED")
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  set(inputs)
  foreach(library ${arg_OBJECTS})
    list(APPEND inputs $<TARGET_OBJECTS:${library}>)
  endforeach()
  foreach(library ${arg_SEALED})
    list(APPEND inputs $<TARGET_FILE:${library}>)
  endforeach()
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_LINKER} -r -o ${object} ${inputs}
    COMMAND ${CMAKE_OBJCOPY} --redefine-sym ${arg_EXPORT}=${arg_AS}
            --keep-global-symbol ${arg_AS} --keep-global-symbol ${arg_EXPORT} # GNU goes by the new name, LLVM by the old
            ${object}
    DEPENDS ${arg_OBJECTS} ${arg_SEALED} ${inputs}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name} STATIC ${object})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
endfunction()

# hslm_per_precision(NAME BITS SOURCE...): an object library with real_t of that width.
function(hslm_per_precision name bits)
  add_library(${name} OBJECT ${ARGN})
  target_compile_definitions(${name} PUBLIC REAL_BITS=${bits})
  target_link_libraries(${name} PUBLIC base)
  # Neither precision may slip into the other.
  target_compile_options(${name} PRIVATE -Wdouble-promotion -Wfloat-conversion)
endfunction()
