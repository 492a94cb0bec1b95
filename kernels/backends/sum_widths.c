/* Gives each kind of sum its own width, by taking its ops from the plain table that was built with that width. */
#include "kernels/tables.h"

static void take_site(Ops *ops, const Ops *from, SumSite site)
{
    ops->sums[site] = from->sums[site];
#define TAKE_OP(kind, entry, name, sums) \
    if (site == (sums))                  \
        ops->entry = from->entry;
    REAL_OP_LIST(TAKE_OP)
}

void install_sum_widths(Ops *ops, const Numerics *numerics)
{
    Ops other = {.extent = ops->extent};
    BY_PRECISION(install_plain_sums64, install_plain_sums32)(&other);
    need_scratch(ops, other.scratch_size);
    for (int site = 0; site < SUM_SITES; site++)
        if (numerics->sums[site] == other.sums[site])
            take_site(ops, &other, (SumSite)site);
}
