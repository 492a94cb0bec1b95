# BUILD/tests/stand-in is a tree of its own, in which a copy of hslm finds the stand-in's modules in place of the real
# ones. Nothing in it is installed, and no setting leads the real program there.
if(NOT HSLM_CUDA OR CMAKE_CROSSCOMPILING)
  return()
endif()
include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  message(STATUS "There is no C++ compiler, so the CUDA back end is not tested")
  return()
endif()
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(tree ${PROJECT_BINARY_DIR}/tests/stand-in)

# The C flags, but for those that C++ lacks; and optimized in any build, since the tests run millions of threads.
set(cxx_flags ${flags} -O2)
list(REMOVE_ITEM cxx_flags -Wstrict-prototypes -Wmissing-prototypes)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>")

add_library(stand_in STATIC blocks.cpp cublas.cpp devices.cpp fibre.cpp memory.cpp streams.cpp)
set_source_files_properties(blocks.cpp fibre.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all) # the hot loop
target_include_directories(stand_in PUBLIC include)
hslm_unit_test(cuda-stand-in self_test.cpp stand_in)
set_target_properties(cuda-stand-in PROPERTIES LINKER_LANGUAGE C)

add_custom_command(OUTPUT ${tree}/bin/hslm DEPENDS hslm VERBATIM
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:hslm> ${tree}/bin/hslm
  COMMAND ${CMAKE_COMMAND} -E create_symlink hslm ${tree}/bin/hslm-train
  COMMAND ${CMAKE_COMMAND} -E create_symlink ../../share ${tree}/share)
add_custom_target(stand_in_tree ALL DEPENDS ${tree}/bin/hslm)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${tree}/bin)
foreach(bits 32 64)
  hslm_cuda_module(stand_in${bits} ${bits} CXX ${tree})
  target_link_libraries(stand_in${bits} PRIVATE stand_in)
  hslm_unit_test(cuda-ops-f${bits} ${PROJECT_SOURCE_DIR}/tests/ops/cuda.c op_cases${bits} kernels${bits})
  add_dependencies(cuda-ops-f${bits} stand_in${bits})
  add_dependencies(stand_in_tree stand_in${bits})
endforeach()
