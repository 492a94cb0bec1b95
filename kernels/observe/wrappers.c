/* Each entry runs the inner table's, and then describes the call. */
#include "kernels/observe/observer.h"

#include <stdio.h>

#include "kernels/observe/describe.h"

static const Ops *inner(const Ops *ops)
{
    return &ops->observation->inner;
}

static ValueType sums(const Ops *ops, SumSite site)
{
    return ops->sums[site] == SUM_NATIVE ? VALUES_REAL : ops->sums[site] == SUM_F32 ? VALUES_F32 : VALUES_F64;
}

static void download(const OpCall *call, void *host, const void *from, size_t bytes)
{
    const Ops *table = call->table;
    table->download(table, host, from, bytes);
}

static bool is_matmul(OpKind kind)
{
    return kind == OP_LINEAR || kind == OP_LINEAR_BACKWARD || kind == OP_WEIGHT_GRADIENT || kind == OP_MULTIPLY;
}

static void tell(const Ops *ops, OpCall *call)
{
    snprintf(call->name, sizeof call->name, "%s.%s", call->layer, call->suffix);
    call->tf32 = ops->observation->tf32 && is_matmul(call->kind) && call->accumulator == VALUES_F32;
    call->download = download;
    call->table = inner(ops);
    ops->observation->observer->after(ops->observation->observer, call);
}

static void embed(const Ops *ops, const char *name, Span span, Tensor table, Tensor positions, Tensor out)
{
    inner(ops)->embed(inner(ops), name, span, table, positions, out);
    tell(ops, &(OpCall){OP_EMBED, name, "forward",
                        .inputs = {tokens(span), matrix("table", table), matrix("positions", positions)},
                        .outputs = {matrix("out", out)}});
}

static void embed_gradient(const Ops *ops, const char *name, Span span, Tensor dy, Tensor dtable, Accumulation accumulation)
{
    inner(ops)->embed_gradient(inner(ops), name, span, dy, dtable, accumulation);
    tell(ops, &(OpCall){OP_EMBED_GRADIENT, name, "gradient", .accumulator = VALUES_REAL, .unfinished = !accumulation.last,
                        .inputs = {tokens(span), matrix("dy", dy)}, .outputs = {matrix("dtable", dtable)}});
}

static void rms_norm(const Ops *ops, const char *name, Tensor x, const real_t *gain, real_t *inverse, Tensor out)
{
    inner(ops)->rms_norm(inner(ops), name, x, gain, inverse, out);
    tell(ops, &(OpCall){OP_RMS_NORM, name, "forward", .accumulator = sums(ops, SUMS_NORM),
                        .inputs = {matrix("x", x), flat("gain", gain, x.cols)},
                        .outputs = {matrix("out", out), column("inverse", inverse, x.rows)}});
}

static void rms_norm_backward(const Ops *ops, const char *name, Tensor x, const real_t *gain, const real_t *inverse,
                              Tensor dy, Tensor add, Tensor dx)
{
    inner(ops)->rms_norm_backward(inner(ops), name, x, gain, inverse, dy, add, dx);
    tell(ops, &(OpCall){OP_RMS_NORM_BACKWARD, name, "backward", .accumulator = sums(ops, SUMS_NORM),
                        .inputs = {matrix("x", x), flat("gain", gain, x.cols), column("inverse", inverse, x.rows),
                                   matrix("dy", dy), matrix("add", add)},
                        .outputs = {matrix("dx", dx)}});
}

static void gain_gradient(const Ops *ops, const char *name, Tensor x, const real_t *inverse, Tensor dy, real_t *dgain,
                          Accumulation accumulation)
{
    inner(ops)->gain_gradient(inner(ops), name, x, inverse, dy, dgain, accumulation);
    tell(ops, &(OpCall){OP_GAIN_GRADIENT, name, "gradient", .accumulator = VALUES_REAL, .unfinished = !accumulation.last,
                        .inputs = {matrix("x", x), column("inverse", inverse, x.rows), matrix("dy", dy)},
                        .outputs = {flat("dgain", dgain, x.cols)}});
}

static void linear(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor y, Epilogue epilogue)
{
    inner(ops)->linear(inner(ops), name, weights, x, y, epilogue);
    tell(ops, &(OpCall){OP_LINEAR, name, "forward", .accumulator = sums(ops, SUMS_PRODUCT),
                        .inputs = {matrix("x", x), as_multiplied(weights), flat("bias", epilogue.bias, y.cols),
                                   matrix("add", epilogue.add)},
                        .outputs = {matrix("y", y)}});
}

static void linear_backward(const Ops *ops, const char *name, const Weights *weights, Tensor dy, Tensor dx, Epilogue epilogue)
{
    inner(ops)->linear_backward(inner(ops), name, weights, dy, dx, epilogue);
    tell(ops, &(OpCall){OP_LINEAR_BACKWARD, name, "backward", .accumulator = sums(ops, SUMS_PRODUCT),
                        .inputs = {matrix("dy", dy), as_multiplied(weights), matrix("gate", epilogue.gate),
                                   matrix("add", epilogue.add)},
                        .outputs = {matrix("dx", dx)}});
}

static void weight_gradient(const Ops *ops, const char *name, const Weights *weights, Tensor x, Tensor dy, Tensor dw,
                            Accumulation accumulation, Sparse sparse)
{
    inner(ops)->weight_gradient(inner(ops), name, weights, x, dy, dw, accumulation, sparse);
    tell(ops, &(OpCall){OP_WEIGHT_GRADIENT, name, "gradient", .accumulator = sums(ops, SUMS_PRODUCT),
                        .unfinished = !accumulation.last, .inputs = {matrix("x", x), matrix("dy", dy)},
                        .outputs = {matrix("dw", dw)}});
}

static void bias_gradient(const Ops *ops, const char *name, Tensor dy, real_t *dbias, Accumulation accumulation)
{
    inner(ops)->bias_gradient(inner(ops), name, dy, dbias, accumulation);
    tell(ops, &(OpCall){OP_BIAS_GRADIENT, name, "gradient", .accumulator = VALUES_REAL, .unfinished = !accumulation.last,
                        .inputs = {matrix("dy", dy)}, .outputs = {flat("dbias", dbias, dy.cols)}});
}

static void apply_epilogue(const Ops *ops, const char *name, Tensor x, Tensor y, Epilogue epilogue)
{
    inner(ops)->apply_epilogue(inner(ops), name, x, y, epilogue);
    tell(ops, &(OpCall){OP_APPLY_EPILOGUE, name, "forward",
                        .inputs = {matrix("x", x), flat("bias", epilogue.bias, y.cols), matrix("add", epilogue.add)},
                        .outputs = {matrix("y", y)}});
}

static void rotate(const Ops *ops, const char *name, const Rotation *rotation, Span span, Tensor x, bool backward)
{
    inner(ops)->rotate(inner(ops), name, rotation, span, x, backward);
    tell(ops, &(OpCall){OP_ROTATE, name, backward ? "rotate_backward" : "rotate",
                        .inputs = {matrix("x", x), matrix("cos", rotation->cos), matrix("sin", rotation->sin)},
                        .outputs = {matrix("x", x)}});
}

static void scores(const Ops *ops, const char *name, const Attention *a)
{
    inner(ops)->scores(inner(ops), name, a);
    tell(ops, &(OpCall){OP_SCORES, name, "scores", .accumulator = sums(ops, SUMS_SCORES),
                        .inputs = {matrix("q", a->q), matrix("k", a->k)}, .outputs = {attention_scores(a)}});
}

static void softmax(const Ops *ops, const char *name, const Attention *a)
{
    inner(ops)->softmax(inner(ops), name, a);
    tell(ops, &(OpCall){OP_SOFTMAX, name, "softmax", .accumulator = sums(ops, SUMS_SOFTMAX),
                        .inputs = {attention_scores(a)}, .outputs = {attention_weights(a)}});
}

static void mix(const Ops *ops, const char *name, const Attention *a)
{
    inner(ops)->mix(inner(ops), name, a);
    tell(ops, &(OpCall){OP_MIX, name, "mix", .accumulator = sums(ops, SUMS_PRODUCT),
                        .inputs = {attention_weights(a), matrix("v", a->v)}, .outputs = {matrix("out", a->out)}});
}

static void attention_backward(const Ops *ops, const char *name, const Attention *a, const AttentionGradient *d)
{
    inner(ops)->attention_backward(inner(ops), name, a, d);
    tell(ops, &(OpCall){OP_ATTENTION_BACKWARD, name, "backward", .accumulator = sums(ops, SUMS_PRODUCT),
                        .inputs = {matrix("q", a->q), matrix("k", a->k), matrix("v", a->v), attention_weights(a),
                                   matrix("dout", d->out)},
                        .outputs = {matrix("dq", d->q), matrix("dk", d->k), matrix("dv", d->v)}});
}

static void swiglu(const Ops *ops, const char *name, Tensor gate, Tensor up, Tensor out)
{
    inner(ops)->swiglu(inner(ops), name, gate, up, out);
    tell(ops, &(OpCall){OP_SWIGLU, name, "forward", .inputs = {matrix("gate", gate), matrix("up", up)},
                        .outputs = {matrix("out", out)}});
}

static void swiglu_backward(const Ops *ops, const char *name, Tensor gate, Tensor up, Tensor dy)
{
    inner(ops)->swiglu_backward(inner(ops), name, gate, up, dy);
    tell(ops, &(OpCall){OP_SWIGLU_BACKWARD, name, "backward",
                        .inputs = {matrix("gate", gate), matrix("up", up), matrix("dy", dy)},
                        .outputs = {matrix("dgate", gate), matrix("dup", up)}});
}

static void vsa_start(const Ops *ops, const char *name, Span span, const int8_t *table, int8_t *u)
{
    inner(ops)->vsa_start(inner(ops), name, span, table, u);
    tell(ops, &(OpCall){OP_VSA_START, name, "forward", .inputs = {tokens(span)}, .outputs = {vsa_rows("u", span, u)}});
}

static void vsa_step(const Ops *ops, const char *name, Span span, const int8_t *u, int8_t *next, Tensor x)
{
    inner(ops)->vsa_step(inner(ops), name, span, u, next, x);
    tell(ops, &(OpCall){OP_VSA_STEP, name, "forward", .inputs = {vsa_rows("u", span, u), matrix("x", x)},
                        .outputs = {matrix("x", x), vsa_rows("next", span, next)}});
}

static void cross_entropy(const Ops *ops, const char *name, Span span, LossScope scope, Tensor logits, real_t *losses)
{
    inner(ops)->cross_entropy(inner(ops), name, span, scope, logits, losses);
    tell(ops, &(OpCall){OP_CROSS_ENTROPY, name, "forward", .accumulator = sums(ops, SUMS_LOSS),
                        .inputs = {matrix("logits", logits), tokens(span)},
                        .outputs = {column("losses", losses, logits.rows),
                                    matrix("dlogits", scope.weight == 0 ? (Tensor){0} : logits)}});
}

static void sum(const Ops *ops, const char *name, const real_t *x, size_t count, real_t *out)
{
    inner(ops)->sum(inner(ops), name, x, count, out);
    tell(ops, &(OpCall){OP_SUM, name, "sum", .accumulator = sums(ops, SUMS_LOSS), .inputs = {flat("x", x, count)},
                        .outputs = {flat("sum", out, 1)}});
}

static void square_sum(const Ops *ops, const char *name, const real_t *x, size_t count, real_t *out)
{
    inner(ops)->square_sum(inner(ops), name, x, count, out);
    tell(ops, &(OpCall){OP_SQUARE_SUM, name, "square_sum", .accumulator = sums(ops, SUMS_OPTIMIZER),
                        .inputs = {flat("x", x, count)}, .outputs = {flat("sum", out, 1)}});
}

static void combine(const Ops *ops, const char *name, real_t a, const real_t *x, real_t b, const real_t *y,
                    size_t count, real_t *out)
{
    inner(ops)->combine(inner(ops), name, a, x, b, y, count, out);
    tell(ops, &(OpCall){OP_COMBINE, name, "combine", .inputs = {flat("x", x, count), flat("y", y, count)},
                        .outputs = {flat("out", out, count)}});
}

static void clip(const Ops *ops, const char *name, const Clipping *clipping, StepState *state)
{
    inner(ops)->clip(inner(ops), name, clipping, state);
    tell(ops, &(OpCall){OP_CLIP, name, "clip", .accumulator = sums(ops, SUMS_OPTIMIZER),
                        .inputs = {flat("square_sums", clipping->square_sums, clipping->tensors),
                                   flat("loss_sum", clipping->loss_sum, 1)},
                        .outputs = {flat("norm", &state->grad_norm, 1), flat("scale", &state->clip_scale, 1),
                                    flat("loss", &state->loss, 1)}});
}

static void adam(const Ops *ops, const char *name, const Update *u)
{
    inner(ops)->adam(inner(ops), name, u);
    Operand m = flat("m", u->m, u->count), v = flat("v", u->v, u->count);
    tell(ops, &(OpCall){
                  OP_ADAM, name, "adam", .accumulator = u->square_sums ? sums(ops, SUMS_OPTIMIZER) : VALUES_NONE,
                  .inputs = {flat("gradient", u->gradient, u->count), m, v, flat("weights", u->weights, u->count)},
                  .outputs = {flat("direction", u->gradient, u->count), m, v, flat("square_sums", u->square_sums, 2)}});
}

static void momentum(const Ops *ops, const char *name, const Update *u)
{
    inner(ops)->momentum(inner(ops), name, u);
    Operand m = flat("m", u->m, u->count);
    tell(ops, &(OpCall){OP_MOMENTUM, name, "momentum", .inputs = {flat("gradient", u->gradient, u->count), m},
                        .outputs = {flat("direction", u->gradient, u->count), m}});
}

static void descend(const Ops *ops, const char *name, const Update *u)
{
    inner(ops)->descend(inner(ops), name, u);
    Operand weights = flat("weights", u->weights, u->count);
    tell(ops, &(OpCall){OP_DESCEND, name, "descend", .inputs = {weights, flat("direction", u->gradient, u->count)},
                        .outputs = {weights}});
}

static void normalize(const Ops *ops, const char *name, real_t *x, size_t count, const real_t *squares)
{
    inner(ops)->normalize(inner(ops), name, x, count, squares);
    tell(ops,
         &(OpCall){OP_NORMALIZE, name, "normalize", .inputs = {flat("x", x, count), flat("square_sum", squares, 1)},
                   .outputs = {flat("x", x, count)}});
}

static void multiply(const Ops *ops, const char *name, Tensor left, Tensor right, Transpose transpose, Tensor out)
{
    inner(ops)->multiply(inner(ops), name, left, right, transpose, out);
    tell(ops, &(OpCall){OP_MULTIPLY, name, "multiply", .accumulator = sums(ops, SUMS_OPTIMIZER),
                        .inputs = {matrix("left", left), matrix("right", right)}, .outputs = {matrix("out", out)}});
}

static void quantize(const Ops *ops, const char *name, Quantizer quantizer, const Weights *weights)
{
    inner(ops)->quantize(inner(ops), name, quantizer, weights);
    tell(ops, &(OpCall){OP_QUANTIZE, name, "quantize", .accumulator = sums(ops, SUMS_QUANTIZER),
                        .inputs = {matrix("weights", weights->latent)},
                        .outputs = {as_multiplied(weights), flat("alpha", &weights->summary->alpha, 1)}});
}

/* The prepared form is each back end's own, so it is no output to compare. */
static void prepare(const Ops *ops, const char *name, const Weights *weights)
{
    inner(ops)->prepare(inner(ops), name, weights);
    tell(ops, &(OpCall){OP_PREPARE, name, "prepare", .inputs = {as_multiplied(weights)}});
}

static void round_to_format(const Ops *ops, const char *name, const Rounding *rounding, Tensor x, Tensor y)
{
    inner(ops)->round_to_format(inner(ops), name, rounding, x, y);
    char suffix[32];
    snprintf(suffix, sizeof suffix, "round_%s", round_site_names[rounding->site]);
    tell(ops, &(OpCall){OP_ROUND_TO_FORMAT, name, suffix, .format = rounding->format,
                        .inputs = {in_parts("x", x, rounding->parts, rounding->width)},
                        .outputs = {in_parts("y", y, rounding->parts, rounding->width)}});
}

static void install_observed(Ops *ops)
{
    ops->repeat = run_afresh; /* a replay would pass the observer by */
    ops->embed = embed;
    ops->embed_gradient = embed_gradient;
    ops->rms_norm = rms_norm;
    ops->rms_norm_backward = rms_norm_backward;
    ops->gain_gradient = gain_gradient;
    ops->linear = linear;
    ops->linear_backward = linear_backward;
    ops->weight_gradient = weight_gradient;
    ops->bias_gradient = bias_gradient;
    ops->apply_epilogue = apply_epilogue;
    ops->rotate = rotate;
    ops->scores = scores;
    ops->softmax = softmax;
    ops->mix = mix;
    ops->attention_backward = attention_backward;
    ops->swiglu = swiglu;
    ops->swiglu_backward = swiglu_backward;
    ops->vsa_start = vsa_start;
    ops->vsa_step = vsa_step;
    ops->cross_entropy = cross_entropy;
    ops->sum = sum;
    ops->square_sum = square_sum;
    ops->combine = combine;
    ops->clip = clip;
    ops->adam = adam;
    ops->momentum = momentum;
    ops->descend = descend;
    ops->normalize = normalize;
    ops->multiply = multiply;
    ops->quantize = quantize;
    ops->prepare = prepare;
    ops->round_to_format = round_to_format;
}

void ops_observe(Ops *ops, Observation *observation, Observer *observer)
{
    if (observation->observer)
        *ops = observation->inner;
    *observation = (Observation){*ops, observer};
    if (!observer)
        return;
    ops->observation = observation;
    install_observed(ops);
}
