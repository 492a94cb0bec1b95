#include "nn/layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { TENSORS_PER_BLOCK = 9, TENSORS_AFTER_BLOCKS = 3 };

static void spell(ParamTensor *param, int block, const char *name)
{
    if (block < 0)
        snprintf(param->name, sizeof param->name, "%s", name);
    else
        snprintf(param->name, sizeof param->name, "blocks.%d.%s", block, name);
}

static void add(Layout *layout, int block, const char *name, ParamKind kind, int rows, int cols)
{
    ParamTensor *param = &layout->tensors[layout->count++];
    *param = (ParamTensor){.kind = kind, .block = block, .rows = rows, .cols = cols, .offset = layout->parameters};
    param->size = (size_t)rows * (size_t)cols;
    spell(param, block, name);
    layout->parameters += param->size;
}

static void add_block(Layout *layout, const ModelSpec *model, int block)
{
    int embed = model->embed, hidden = model->hidden;
    add(layout, block, "q", PARAM_MATRIX, embed, embed);
    add(layout, block, "k", PARAM_MATRIX, embed, embed);
    add(layout, block, "v", PARAM_MATRIX, embed, embed);
    add(layout, block, "o", PARAM_MATRIX, embed, embed);
    if (model->arch == ARCH_LLAMA)
        add(layout, block, "gate", PARAM_MATRIX, embed, hidden);
    add(layout, block, "up", PARAM_MATRIX, embed, hidden);
    add(layout, block, "down", PARAM_MATRIX, hidden, embed);
    add(layout, block, "gain", PARAM_GAIN, 1, embed);
    if (model->arch == ARCH_LLAMA) {
        add(layout, block, "ffn_gain", PARAM_GAIN, 1, embed);
    } else {
        add(layout, block, "up_bias", PARAM_BIAS, 1, hidden);
        add(layout, block, "down_bias", PARAM_BIAS, 1, embed);
    }
}

Layout layout_create(const ModelSpec *model)
{
    size_t count = (size_t)model->blocks * TENSORS_PER_BLOCK + TENSORS_AFTER_BLOCKS;
    Layout layout = {.tensors = allocate(count, sizeof(ParamTensor))};
    for (int block = 0; block < model->blocks; block++)
        add_block(&layout, model, block);
    add(&layout, -1, "head", PARAM_MATRIX, model->embed, model->vocab);
    if (model->arch == ARCH_LLAMA)
        add(&layout, -1, "head_gain", PARAM_GAIN, 1, model->embed);
    else
        add(&layout, -1, "head_bias", PARAM_BIAS, 1, model->vocab);
    add(&layout, -1, "embedding", PARAM_EMBEDDING, model->vocab, model->embed);

    for (ParamTensor *param = layout.tensors; param < layout.tensors + layout.count; param++) {
        bool llama_head = model->arch == ARCH_LLAMA && param->block < 0;
        param->ternary = param->kind == PARAM_MATRIX && !llama_head && model->quantizer != QUANTIZER_NONE;
        layout.ternary_parameters += param->ternary ? param->size : 0;
    }
    return layout;
}

void layout_destroy(Layout *layout)
{
    free(layout->tensors);
    *layout = (Layout){0};
}

const ParamTensor *layout_find(const Layout *layout, int block, const char *name)
{
    ParamTensor wanted;
    spell(&wanted, block, name);
    for (int i = 0; i < layout->count; i++)
        if (strcmp(layout->tensors[i].name, wanted.name) == 0)
            return &layout->tensors[i];
    return NULL;
}
