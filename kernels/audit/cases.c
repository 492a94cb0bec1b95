#include "kernels/audit/cases.h"

#include "base/memory.h"

#define OP(name) #name, offsetof(Ops, name), name##_case

const OpCase op_cases[] = {
    {OP(embed), ALONG_WIDTH},
    {OP(embed_gradient), ALONG_ROWS},
    {OP(rms_norm), ALONG_WIDTH},
    {OP(rms_norm_backward), ALONG_WIDTH},
    {OP(gain_gradient), ALONG_ROWS},
    {OP(linear), ALONG_WIDTH},
    {OP(linear_backward), ALONG_WIDTH},
    {OP(weight_gradient), ALONG_ROWS},
    {OP(bias_gradient), ALONG_ROWS},
    {OP(apply_epilogue), ALONG_WIDTH},
    {OP(rotate), ALONG_WIDTH},
    {OP(scores), ALONG_WIDTH},
    {OP(softmax), ALONG_KEYS},
    {OP(mix), ALONG_KEYS},
    {OP(attention_backward), ALONG_WIDTH},
    {OP(swiglu), ALONG_WIDTH},
    {OP(swiglu_backward), ALONG_WIDTH},
    {OP(vsa_start), ALONG_WIDTH},
    {OP(vsa_step), ALONG_WIDTH},
    {OP(cross_entropy), ALONG_WIDTH},
    {OP(sum), ALONG_WIDTH},
    {OP(square_sum), ALONG_WIDTH},
    {OP(combine), ALONG_WIDTH},
    {OP(clip), ALONG_WIDTH},
    {OP(adam), ALONG_WIDTH},
    {OP(momentum), ALONG_WIDTH},
    {OP(descend), ALONG_WIDTH},
    {OP(normalize), ALONG_WIDTH},
    {OP(multiply), ALONG_WIDTH},
    {OP(quantize), ALONG_WIDTH},
    {OP(prepare), ALONG_WIDTH},
    {OP(round_to_format), ALONG_WIDTH},
};

const size_t op_case_count = LENGTH(op_cases);
