/* The case of each op: its operands with all their options, and its formula, written apart from the op's code. */
#pragma once

#include "kernels/audit/seeded.h"

/* What an op's sums run along, and so which size an audit's width sets. */
typedef enum { ALONG_WIDTH, ALONG_ROWS, ALONG_KEYS } Along;

typedef struct {
    const char *name;
    size_t entry; /* its offset in Ops */
    void (*run)(Trial *);
    Along along;
} OpCase;

/* In the order of Ops. */
extern const OpCase op_cases[];
extern const size_t op_case_count;

void embed_case(Trial *trial);
void embed_gradient_case(Trial *trial);
void rms_norm_case(Trial *trial);
void rms_norm_backward_case(Trial *trial);
void gain_gradient_case(Trial *trial);
void linear_case(Trial *trial);
void linear_backward_case(Trial *trial);
void weight_gradient_case(Trial *trial);
void bias_gradient_case(Trial *trial);
void apply_epilogue_case(Trial *trial);
void rotate_case(Trial *trial);
void scores_case(Trial *trial);
void softmax_case(Trial *trial);
void mix_case(Trial *trial);
void attention_backward_case(Trial *trial);
void swiglu_case(Trial *trial);
void swiglu_backward_case(Trial *trial);
void vsa_start_case(Trial *trial);
void vsa_step_case(Trial *trial);
void cross_entropy_case(Trial *trial);
void sum_case(Trial *trial);
void square_sum_case(Trial *trial);
void combine_case(Trial *trial);
void clip_case(Trial *trial);
void adam_case(Trial *trial);
void momentum_case(Trial *trial);
void descend_case(Trial *trial);
void normalize_case(Trial *trial);
void multiply_case(Trial *trial);
void quantize_case(Trial *trial);
void prepare_case(Trial *trial);
void round_to_format_case(Trial *trial);
