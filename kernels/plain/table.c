/* Fills a whole op table with the plain ops. The build renames install_table for each width of sum_t. */
#include "kernels/plain/plain.h"
#include "kernels/tables.h"

static bool never_fails(const Ops *ops, Error *error)
{
    return true;
}

static void nothing_to_close(Ops *ops)
{
}

void install_table(Ops *ops)
{
    ops->check = never_fails;
    ops->close = nothing_to_close;
    ops->repeat = run_afresh;
    for (int site = 0; site < SUM_SITES; site++)
        ops->sums[site] = sizeof(sum_t) == sizeof(float) ? SUM_F32 : SUM_F64;
    install_attention(ops);
    install_embedding(ops);
    install_loss(ops);
    install_memory(ops);
    install_norm(ops);
    install_matmuls(ops);
    install_quantizer(ops);
    install_rounding(ops);
    install_swiglu(ops);
    install_update(ops);
    install_vsa(ops);
}
