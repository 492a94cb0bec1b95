# targets/NAME.c becomes fuzz-NAME. With HSLM_FUZZ, which scripts/fuzz sets, libFuzzer drives it. In any other build it
# replays seeds/NAME as a test.
add_library(fuzz_support OBJECT checks.c idle_engine.c scratch.c)
target_link_libraries(fuzz_support PUBLIC base)

if(HSLM_FUZZ)
  # `diagnose` would bring the kernels, which take most of a build's time, and which no reader calls.
  set(readers trainer/config/*.c trainer/run_folder/*.c trainer/checkpoint/*.c trainer/trace/*.c
              study/plan/*.c study/judge/*.c diagnose/inspect/*.c)
  list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${readers})
  add_library(fuzzed_readers STATIC ${sources})
  target_link_libraries(fuzzed_readers PUBLIC data layout schedule isa version)
  target_compile_definitions(data PUBLIC INPUT_READ_SIZE=1024)
  set(libraries fuzzed_readers -fsanitize=fuzzer)
else()
  add_library(fuzz_replay OBJECT replay.c)
  set(libraries fuzz_replay diagnose)
endif()

add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
foreach(source ${targets})
  cmake_path(GET source STEM name)
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} PRIVATE fuzz_support ${libraries})
  add_dependencies(fuzzers fuzz-${name})
  file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
  add_test(NAME fuzz-${name} COMMAND fuzz-${name} ${seeds})
  set_tests_properties(fuzz-${name} PROPERTIES LABELS fuzz)
endforeach()
