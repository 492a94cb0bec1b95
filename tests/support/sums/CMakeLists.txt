foreach(bits 32 64)
  add_executable(plain-op-f${bits} plain_op.c)
  target_link_libraries(plain-op-f${bits} PRIVATE kernels${bits})
endforeach()
