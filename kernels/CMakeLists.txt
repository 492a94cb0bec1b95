# Sources with no real_t in them are built once, and the others once for each precision.
set(built_once numerics.c cpu/isa.c observe/op_call.c)
add_library(isa STATIC ${built_once})
target_link_libraries(isa PUBLIC base)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(isas avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(isas neon)
endif()
set(avx2_flags -DVEC_BYTES=32 -mavx2 -mfma -mbmi -mbmi2 -mpopcnt -mprfchw)
set(avx512_flags -DVEC_BYTES=64 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mbmi -mbmi2 -mpopcnt -mprfchw -mprefer-vector-width=512)
set(neon_flags -DVEC_BYTES=16)

file(GLOB plain_sources CONFIGURE_DEPENDS plain/*.c)
file(GLOB simd_sources CONFIGURE_DEPENDS cpu/simd/*.c)
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.c backends/*.c observe/*.c)
list(REMOVE_ITEM sources ${built_once})

# Builds a table's sources with the given flags, hides every symbol but install_NAME, and appends the result to `tables`.
macro(add_table bits name table_sources flags)
  hslm_per_precision(${name}_objects${bits} ${bits} ${table_sources})
  target_compile_options(${name}_objects${bits} PRIVATE ${flags})
  hslm_sealed(${name}_f${bits} EXPORT install_table AS install_${name} OBJECTS ${name}_objects${bits})
  list(APPEND tables ${name}_f${bits})
endmacro()

foreach(bits 32 64)
  set(tables)
  foreach(sum_bits 32 64)
    add_table(${bits} plain_sums${sum_bits} "${plain_sources}" -DSUM_BITS=${sum_bits})
  endforeach()
  foreach(isa ${isas})
    add_table(${bits} ${isa} "${simd_sources}" "${${isa}_flags}")

    # The compiler vectorizes the plain rounding op, so it is built again for each instruction set.
    hslm_per_precision(rounding_${isa}_objects${bits} ${bits} plain/rounding.c)
    target_compile_options(rounding_${isa}_objects${bits} PRIVATE ${${isa}_flags} -fno-trapping-math)
    hslm_sealed(rounding_${isa}_f${bits} EXPORT install_rounding AS install_rounding_${isa}
                OBJECTS rounding_${isa}_objects${bits})
    list(APPEND tables rounding_${isa}_f${bits})
  endforeach()

  hslm_per_precision(kernels${bits} ${bits} ${sources})
  target_link_libraries(kernels${bits} PUBLIC ${tables} isa version)
  set(tables${bits} ${tables} PARENT_SCOPE)
endforeach()
add_subdirectory(cpu)
