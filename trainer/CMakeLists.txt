include(${PROJECT_SOURCE_DIR}/cmake/Version.cmake)

add_subdirectory(ranks)
add_subdirectory(engine)
hslm_layer(trainer engine data layout schedule version)
