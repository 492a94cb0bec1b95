set(HSLM_MPI AUTO CACHE STRING "Build the module for runs on several ranks: AUTO (when MPI is found), ON or OFF")

add_library(ranks STATIC launch.c ranks.c slurm.c)
target_link_libraries(ranks PUBLIC base version)

if(HSLM_MPI AND (NOT CMAKE_CROSSCOMPILING OR MPI_C_COMPILER))
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  set(reason "there is no MPI library for this target; on Debian, install libopenmpi-dev")
  if(HSLM_MPI STREQUAL AUTO)
    message(STATUS "The MPI module is not built: ${reason}")
  elseif(HSLM_MPI)
    message(FATAL_ERROR "HSLM_MPI is ${HSLM_MPI}, but ${reason}")
  endif()
  return()
endif()

add_library(mpi_module MODULE mpi.c)
target_link_libraries(mpi_module PRIVATE MPI::MPI_C version)
target_link_options(mpi_module PRIVATE LINKER:--exclude-libs,ALL) # its commit is its own, never the program's
set_target_properties(mpi_module PROPERTIES PREFIX "" OUTPUT_NAME mpi
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/hslm)
add_dependencies(ranks mpi_module)
install(FILES $<TARGET_FILE:mpi_module> DESTINATION lib/hslm) # packaging/ then removes its RUNPATH
