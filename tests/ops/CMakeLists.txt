file(GLOB simd_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cpu/simd/*.c)
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/cuda\\.c$") # tests/support/cuda builds it against the stand-in

foreach(bits 32 64)
  # NAME.c is a cmocka program, built in each precision.
  foreach(source ${sources})
    cmake_path(GET source STEM name)
    hslm_unit_test(kernels-${name}-f${bits} ${source} op_cases${bits} kernels${bits})
  endforeach()
  # Each op here opens an OpenMP region of its own, between which OpenMP's threads would spin against other tests.
  set_tests_properties(kernels-ops-f${bits} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

  # The vector source at NEON's width and at AVX-512's, with no such instructions, so that any machine tests both paths.
  foreach(bytes 16 64)
    add_table(${bits} generic${bytes} "${simd_sources}" "-DVEC_BYTES=${bytes};-O1;-g0;-Wno-psabi")
    target_link_libraries(kernels-ops-f${bits} PRIVATE generic${bytes}_f${bits})
  endforeach()
endforeach()

# Likewise the int8 source, also with each dot instruction written out.
file(GLOB int8_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cpu/int8/*.c)
foreach(variant 16 16_sdot 64 32_vnni 64_vnni)
  string(REPLACE _vnni ";-DDOT_UNSIGNED" flags "-DVEC_BYTES=${variant}")
  string(REPLACE _sdot ";-DDOT_SIGNED" flags "${flags}")
  if(variant STREQUAL 32_vnni AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    list(APPEND flags -mavx2 -mfma) # so that it is the avxvnni path but for that one instruction
  endif()
  add_table(32 int8_generic${variant} "${int8_sources}" "${flags};-O0;-g0;-Wno-psabi")
  target_link_libraries(kernels-ops-f32 PRIVATE int8_generic${variant}_f32)
endforeach()
