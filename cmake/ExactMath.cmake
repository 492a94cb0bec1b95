# hslm_drop_inexact_flags(LANGUAGE): takes the flags that change floating-point results out of those that the user gave
# for that language and for linking. A later flag cannot undo them all: -Ofast still links code that flushes subnormals,
# and nvcc's --use_fast_math has no opposite. base/math/float_modes.c refuses what comes in by other ways.
function(hslm_drop_inexact_flags language)
  set(inexact
      -ffast-math -funsafe-math-optimizations -ffinite-math-only -fassociative-math -freciprocal-math -fno-signed-zeros
      -fsingle-precision-constant -fapprox-func "-fno-honor-(nans|infinities)" "-ffp-contract=(fast|on)[a-z-]*"
      "-ffp-model=(fast|aggressive)" "-fdenormal-fp-math=[a-z,-]+" "-mfpmath=(both|[a-z,+]*387[a-z,+]*)" -mdaz-ftz
      "--?use_fast_math" "--?(ftz|fmad)[= ]true" "--?prec-(div|sqrt)[= ]false")
  list(JOIN inexact | inexact)
  string(TOUPPER "${CMAKE_BUILD_TYPE};${CMAKE_CONFIGURATION_TYPES}" types)
  foreach(kind ${language} EXE_LINKER MODULE_LINKER SHARED_LINKER)
    list(TRANSFORM types PREPEND CMAKE_${kind}_FLAGS_ OUTPUT_VARIABLE variables)
    foreach(variable CMAKE_${kind}_FLAGS ${variables})
      set(given " ${${variable}} ")
      while(given MATCHES " ((-Xcompiler[= ])?(-Ofast|${inexact})) ")
        set(flag "${CMAKE_MATCH_1}")
        set(substitute "")
        if(CMAKE_MATCH_3 STREQUAL -Ofast)
          set(substitute "${CMAKE_MATCH_2}-O3 ")
        endif()
        message(STATUS "${flag} is left out of ${variable}, since it would change the results")
        string(REPLACE " ${flag} " " ${substitute}" given "${given}")
        string(STRIP "${given}" kept)
        set(${variable} "${kept}" PARENT_SCOPE)
      endwhile()
    endforeach()
  endforeach()
endfunction()
