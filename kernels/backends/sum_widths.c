/* Gives each kind of sum its own width, by taking its ops from the plain table that was built with that width. */
#include "kernels/plain/scratch.h"
#include "kernels/tables.h"

static void take_site(Ops *ops, const Ops *from, SumSite site)
{
    ops->sums[site] = from->sums[site];
    switch (site) {
    case SUMS_NORM:
        ops->rms_norm = from->rms_norm;
        ops->rms_norm_backward = from->rms_norm_backward;
        break;
    case SUMS_SCORES:
        ops->scores = from->scores;
        break;
    case SUMS_SOFTMAX:
        ops->softmax = from->softmax;
        break;
    case SUMS_PRODUCT:
        ops->linear = from->linear;
        ops->linear_backward = from->linear_backward;
        ops->weight_gradient = from->weight_gradient;
        ops->mix = from->mix;
        ops->attention_backward = from->attention_backward;
        break;
    case SUMS_QUANTIZER:
        ops->quantize = from->quantize;
        break;
    case SUMS_LOSS:
        ops->cross_entropy = from->cross_entropy;
        ops->sum = from->sum;
        break;
    case SUMS_OPTIMIZER:
        ops->square_sum = from->square_sum;
        ops->clip = from->clip;
        ops->adam = from->adam;
        ops->multiply = from->multiply;
        break;
    case SUM_SITES:
        break;
    }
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
