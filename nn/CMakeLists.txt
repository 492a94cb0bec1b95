add_library(layout STATIC architecture.c layout.c)
target_link_libraries(layout PUBLIC base)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(architecture|layout)\\.c$")
foreach(bits 32 64)
  hslm_per_precision(nn${bits} ${bits} ${sources})
endforeach()
