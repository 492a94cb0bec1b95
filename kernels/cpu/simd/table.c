/* Overrides a plain op table with the vector ops. The build renames install_table for each instruction set. */
#include "kernels/cpu/simd/simd.h"
#include "kernels/tables.h"

void install_table(Ops *ops)
{
    install_attention(ops);
    install_column_sums(ops);
    install_loss(ops);
    install_norm(ops);
    install_matmuls(ops);
    install_quantizer(ops);
    install_rotation(ops);
    install_swiglu(ops);
    install_update(ops);
    install_vsa(ops);
}
