pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  message(STATUS "cmocka is not installed, so the tests are not built")
  return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(hslm_unit_test name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE PkgConfig::CMOCKA ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
  # Tests share cores, and spinning threads would starve each other.
  set_tests_properties(${name} PROPERTIES LABELS unit ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

# unit/LAYER/NAME.c is a cmocka program that links with that layer.
foreach(layer base tokenizer data trainer study)
  file(GLOB sources CONFIGURE_DEPENDS unit/${layer}/*.c)
  foreach(source ${sources})
    cmake_path(GET source STEM name)
    hslm_unit_test(${layer}-${name} ${source} ${layer})
  endforeach()
endforeach()

foreach(folder unit/math ops fuzz support/audit_faults support/cuda support/instruments support/sums)
  add_subdirectory(${folder})
endforeach()

# e2e/test_NAME.py drives the executables.
find_program(HSLM_PYTEST pytest HINTS ${PROJECT_SOURCE_DIR}/.venv/bin)
if(HSLM_PYTEST)
  file(GLOB scripts CONFIGURE_DEPENDS e2e/test_*.py)
  foreach(script ${scripts})
    cmake_path(GET script STEM name)
    string(REPLACE test_ e2e- name ${name})
    add_test(NAME ${name} COMMAND ${HSLM_PYTEST} -q ${script})
    set_tests_properties(${name} PROPERTIES LABELS e2e ENVIRONMENT HSLM_BIN=${PROJECT_BINARY_DIR}/bin)
  endforeach()
endif()
