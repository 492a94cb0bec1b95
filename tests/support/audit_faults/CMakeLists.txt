# hslm-audit-faults: the program itself, whose audit finds a table with faults planted in it.
hslm_audit(faulty_audit ${CMAKE_CURRENT_SOURCE_DIR}/faults.c)
set_source_files_properties(${PROJECT_SOURCE_DIR}/kernels/audit/audit.c
                            PROPERTIES COMPILE_DEFINITIONS ops_open=faulty_ops_open)

get_target_property(libraries hslm LINK_LIBRARIES)
list(TRANSFORM libraries REPLACE "^audit$" faulty_audit)
add_executable(hslm-audit-faults $<TARGET_OBJECTS:hslm>)
target_link_libraries(hslm-audit-faults PRIVATE ${libraries})
add_dependencies(hslm-audit-faults hslm)
set_target_properties(hslm-audit-faults PROPERTIES LINKER_LANGUAGE C
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
