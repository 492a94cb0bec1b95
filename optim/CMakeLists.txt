add_library(schedule STATIC schedule.c)
target_link_libraries(schedule PUBLIC base)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/schedule\\.c$")
foreach(bits 32 64)
  hslm_per_precision(optim${bits} ${bits} ${sources})
endforeach()
