set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)

include(${CMAKE_CURRENT_LIST_DIR}/ExactMath.cmake)
hslm_drop_inexact_flags(C)

# These come after a compiler's defaults and its wrapper's flags. A fused multiply-add changes bits, so the compiler must
# not add any of its own.
set(flags -fno-fast-math -ffp-contract=off -fno-math-errno -fno-semantic-interposition
          -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral -Wvla
          -Wno-unused-parameter -Wno-missing-field-initializers)
if(HSLM_WERROR)
  list(APPEND flags -Werror)
endif()
if(HSLM_SANITIZE)
  list(APPEND flags -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${flags}>")
