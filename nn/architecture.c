#include "nn/architecture.h"

#include <math.h>

#include "base/math/portable_math.h"

/* The golden ratio φ, from which the hslm architecture takes its constants. */
#define PHI 1.618033988749895

int model_width(const ModelSpec *spec)
{
    int inner = spec->embed > spec->hidden ? spec->embed : spec->hidden;
    return spec->vocab > inner ? spec->vocab : inner;
}

ModelTraits model_traits(const ModelSpec *spec)
{
    int head_width = spec->embed / spec->heads;
    if (spec->arch == ARCH_LLAMA)
        return (ModelTraits){.head_width = head_width,
                             .rope_base = 10000,
                             .rope_interleaved = true,
                             .attention_scale = 1 / sqrt(head_width),
                             .gated = true,
                             .head_gain = true,
                             .head_scale = 1};

    double exponent = -1 / (PHI * PHI * PHI);
    return (ModelTraits){.position_base = PHI,
                         .head_width = head_width,
                         .rope_base = PHI,
                         .attention_scale = portable_pow(head_width, exponent),
                         .biases = true,
                         .ternary_head = true,
                         .head_scale = portable_pow(spec->embed, exponent),
                         .allows_vsa = true};
}
