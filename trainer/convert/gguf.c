#include "trainer/convert/gguf.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/version.h"
#include "trainer/checkpoint/tensor_stream.h"
#include "trainer/convert/gguf_tokenizer.h"
#include "trainer/convert/gguf_types.h"

enum { QUANTIZATION_VERSION = 2, MODEL_KEYS_BYTES_MAX = 2048 };

static const char version_key[] = "hslm.version";

/* A segment as GGUF has it. A matrix is [out][in] there, but the embedding has a row for each token, as ours. */
typedef struct {
    char name[48];
    const ParamTensor *param;
    const GgufType *type;
    int rows, width;
    size_t row_step, step; /* within the segment */
} Entry;

/* NULL for a segment that llama.cpp has no place for. */
static const char *llama_name(const ParamTensor *param)
{
    static const char *const names[][2] = {
        {"embedding", "token_embd"}, {"q", "attn_q"},          {"k", "attn_k"},      {"v", "attn_v"},
        {"o", "attn_output"},        {"gain", "attn_norm"},    {"gate", "ffn_gate"}, {"up", "ffn_up"},
        {"down", "ffn_down"},        {"ffn_gain", "ffn_norm"}, {"head", "output"},   {"head_gain", "output_norm"},
    };
    const char *ours = param->block < 0 ? param->name : strrchr(param->name, '.') + 1;
    for (size_t i = 0; i < LENGTH(names); i++)
        if (strcmp(names[i][0], ours) == 0)
            return names[i][1];
    return NULL;
}

static bool can_pack(const ParamTensor *param)
{
    return param->ternary && param->rows % gguf_tq2_0.block_values == 0;
}

static Entry entry_for(const ParamTensor *param, const GgufType *file_type)
{
    Entry entry = {.param = param, .type = file_type};
    const char *name = llama_name(param);
    assert(name); /* check_tensor_names has seen to it */
    if (param->block < 0)
        snprintf(entry.name, sizeof entry.name, "%s.weight", name);
    else
        snprintf(entry.name, sizeof entry.name, "blk.%d.%s.weight", param->block, name);
    if (param_is_vector(param))
        entry.type = &gguf_f32;
    else if (file_type == &gguf_tq2_0 && !can_pack(param))
        entry.type = &gguf_f16;
    bool transposed = param->kind == PARAM_MATRIX;
    entry.rows = transposed ? param->cols : param->rows;
    entry.width = transposed ? param->rows : param->cols;
    entry.row_step = transposed ? 1 : (size_t)param->cols;
    entry.step = transposed ? (size_t)param->cols : 1;
    return entry;
}

static void list_entry(GgufWriter *writer, Entry entry)
{
    uint64_t size = entry.param->size / (uint64_t)entry.type->block_values * (uint64_t)entry.type->block_bytes;
    int rows = param_is_vector(entry.param) ? 0 : entry.rows;
    gguf_list_tensor(writer, entry.name, rows, entry.width, entry.type->id, size);
}

/* What the forward pass multiplies by: α · trit for a ternary matrix, and never its shadow weights. */
static void read_weights(Engine *engine, const ParamTensor *param, double *values)
{
    if (!param->ternary) {
        tensors_read_param(engine, param, values);
        return;
    }
    int8_t *trits = allocate(param->size, 1);
    double alpha = engine->read_trits(engine, (int)(param - engine->layout.tensors), trits);
    for (size_t i = 0; i < param->size; i++)
        values[i] = alpha * trits[i];
    free(trits);
}

static bool write_row(FILE *stream, const Entry *entry, const double *row)
{
    const GgufType *type = entry->type;
    double values[GGUF_BLOCK_VALUES_MAX];
    uint8_t block[GGUF_BLOCK_BYTES_MAX];
    for (int first = 0; first < entry->width; first += type->block_values) {
        for (int i = 0; i < type->block_values; i++)
            values[i] = row[(size_t)(first + i) * entry->step];
        if (!type->pack(values, block))
            return false;
        fwrite(block, 1, (size_t)type->block_bytes, stream);
    }
    return true;
}

static bool write_entry(GgufWriter *writer, Entry entry, Engine *engine, Error *error)
{
    double *values = calloc(entry.param->size, sizeof *values);
    if (!values)
        return failure(error, "there is not enough memory to convert %s", entry.param->name);
    read_weights(engine, entry.param, values);
    gguf_align(writer);
    bool ok = true;
    for (int row = 0; ok && row < entry.rows; row++)
        ok = write_row(writer->stream, &entry, values + (size_t)row * entry.row_step);
    free(values);
    return ok || refusal(error, "%s has values that are too large for %s; try %s", entry.param->name,
                         entry.type->name, entry.type == &gguf_f32 ? "an earlier state" : "--type f32");
}

static void add_model_keys(GgufWriter *writer, const SavedModel *model, const GgufType *type)
{
    const ModelSpec *spec = &model->config.model;
    gguf_add_text(writer, "general.architecture", "llama");
    gguf_add_text(writer, "general.name", "hslm");
    gguf_add_uint32(writer, "general.file_type", type->file_type);
    gguf_add_uint32(writer, "general.quantization_version", QUANTIZATION_VERSION);
    gguf_add_uint32(writer, "llama.vocab_size", (uint32_t)spec->vocab);
    gguf_add_uint32(writer, "llama.context_length", (uint32_t)spec->context);
    gguf_add_uint32(writer, "llama.embedding_length", (uint32_t)spec->embed);
    gguf_add_uint32(writer, "llama.feed_forward_length", (uint32_t)spec->hidden);
    gguf_add_uint32(writer, "llama.block_count", (uint32_t)spec->blocks);
    gguf_add_uint32(writer, "llama.attention.head_count", (uint32_t)spec->heads);
    gguf_add_uint32(writer, "llama.attention.head_count_kv", (uint32_t)spec->heads);
    gguf_add_float32(writer, "llama.attention.layer_norm_rms_epsilon", (float)NORM_EPSILON);
    gguf_add_uint32(writer, "llama.rope.dimension_count", (uint32_t)(spec->embed / spec->heads));
    gguf_add_float32(writer, "llama.rope.freq_base", LLAMA_ROPE_BASE);
    gguf_add_text(writer, version_key, hslm_version);
    gguf_add_uint64(writer, "hslm.step", (uint64_t)model->file.state.schedule.step);
    gguf_add_text(writer, "hslm.digest", tensors_digest(model->engine).hex);
}

/* Why not all of the blocks' matrices can be TQ2_0, or NULL. The caller frees it. */
static char *packing_obstacle(const SavedModel *model, int *packed)
{
    const ModelSpec *spec = &model->config.model;
    const Layout *layout = &model->engine->layout;
    int ternary = 0;
    *packed = 0;
    for (const ParamTensor *param = layout->tensors; param < layout->tensors + layout->count; param++) {
        ternary += param->ternary;
        *packed += can_pack(param);
    }
    if (!ternary)
        return copy_text("this model was trained with model.quantizer none, so its weights are not ternary");
    if (*packed == ternary)
        return NULL;
    return format_text("TQ2_0 needs model.embed (%d) and model.hidden (%d) to be multiples of %d, so %d of the %d "
                       "ternary matrices cannot be packed",
                       spec->embed, spec->hidden, gguf_tq2_0.block_values, ternary - *packed, ternary);
}

/* TQ2_0 where it fits. To ask for it where it fits nowhere is an error. */
static const GgufType *choose_type(const SavedModel *model, const ExportRequest *request, Error *error)
{
    const GgufType *type = request->type ? gguf_type_named(request->type, error) : &gguf_tq2_0;
    int packed;
    char *obstacle = type == &gguf_tq2_0 ? packing_obstacle(model, &packed) : NULL;
    if (!obstacle)
        return type;
    if (request->type && !packed) {
        error_set(error, ERROR_REFUSED, "%s: %s; use --type f16", model->file.path, obstacle);
        type = NULL;
    } else {
        report_note(request->reporter, "%s; they are written as F16", obstacle);
        type = packed ? type : &gguf_f16;
    }
    free(obstacle);
    return type;
}

static bool check_architecture(const SavedModel *model, Error *error)
{
    return model->config.model.arch == ARCH_LLAMA ||
           refusal(error,
                   "%s: this model has the hslm architecture, and llama.cpp has none with its position table, "
                   "golden-ratio scales, feed-forward layer without a norm and VSA stream; train with --set "
                   "model.arch=llama, or use --format safetensors",
                   model->file.path);
}

static bool check_tensor_names(const Layout *layout, Error *error)
{
    for (int i = 0; i < layout->count; i++)
        if (!llama_name(&layout->tensors[i]))
            return refusal(error, "llama.cpp has no tensor for %s; use --format safetensors", layout->tensors[i].name);
    return true;
}

static void note_lost_roundings(const Numerics *numerics, Reporter *reporter)
{
    static const RoundSite forward[] = {ROUND_LINEAR_INPUT, ROUND_LINEAR_OUTPUT, ROUND_ATTENTION, ROUND_LOGITS};
    for (size_t i = 0; i < LENGTH(forward); i++)
        if (numerics->round[forward[i]] != FORMAT_NONE)
            report_note(reporter,
                        "this model has numerics.round.%s=%s, but llama.cpp will run it without that rounding",
                        round_site_names[forward[i]], format_names[numerics->round[forward[i]]]);
}

bool is_gguf_export(const char *path)
{
    char start[MODEL_KEYS_BYTES_MAX] = "";
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    size_t size = fread(start, 1, sizeof start, file);
    fclose(file);
    return memcmp(start, "GGUF", 4) == 0 && memmem(start, size, version_key, strlen(version_key));
}

bool gguf_write(FILE *stream, const SavedModel *model, const ExportRequest *request, cJSON *result, Error *error)
{
    if (!check_architecture(model, error) || !check_tensor_names(&model->engine->layout, error) ||
        !saved_model_require_tokenizer(model, error))
        return false;
    const GgufType *type = choose_type(model, request, error);
    if (!type)
        return false;
    note_lost_roundings(&model->config.numerics, request->reporter);
    GgufWriter writer = gguf_begin(stream);
    add_model_keys(&writer, model, type);
    const char *tokenizer_name =
        gguf_add_tokenizer(&writer, tokenizer_merges(model->file.state.tokenizer), model->config.model.vocab, request->reporter);

    const Layout *layout = &model->engine->layout;
    for (int i = 0; i < layout->count; i++)
        list_entry(&writer, entry_for(&layout->tensors[i], type));
    for (int i = 0; i < layout->count; i++)
        if (!write_entry(&writer, entry_for(&layout->tensors[i], type), model->engine, error))
            return false;
    gguf_end(&writer);
    cJSON_AddStringToObject(result, "type", type->name);
    cJSON_AddStringToObject(result, "tokenizer", tokenizer_name);
    return true;
}
