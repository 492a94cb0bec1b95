/* Overrides the plain int8 ops. The build renames install_table for each instruction set. */
#include "kernels/cpu/int8/int8.h"
#include "kernels/tables.h"

void install_table(Ops *ops)
{
    install_int8_matmuls(ops);
    install_int8_rounding(ops);
}
