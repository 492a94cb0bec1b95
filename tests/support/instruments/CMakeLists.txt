# hslm with a fault planted in its op table, for the instruments to find. It is never installed.
get_target_property(cli_sources hslm SOURCES)
get_target_property(cli_libraries hslm LINK_LIBRARIES)
add_executable(hslm-faulty ${cli_sources} planting.c)
target_link_libraries(hslm-faulty PRIVATE ${cli_libraries})
target_link_options(hslm-faulty PRIVATE -Wl,--wrap=engine_create)

foreach(bits 32 64)
  hslm_per_precision(planted_faults${bits} ${bits} faults.c)
  target_sources(hslm-faulty PRIVATE $<TARGET_OBJECTS:planted_faults${bits}>)

  add_executable(round-f${bits} round_values.c)
  target_link_libraries(round-f${bits} PRIVATE kernels${bits})
endforeach()
