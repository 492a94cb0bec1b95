#include "kernels/audit/trial.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/math/random.h"
#include "base/memory.h"

Extent shape_extent(Shape shape)
{
    size_t matrix = (size_t)shape.width * (size_t)shape.other;
    return (Extent){.width = max_int(shape.heads * shape.width, shape.other),
                    .context = shape.length,
                    .count = shape.count > matrix ? shape.count : matrix};
}

bool trial_run(Trial *trial, void (*run_case)(Trial *))
{
    trial->variants = 1;
    trial->random = random_mix(trial->seed) | 1;
    if (setjmp(trial->out_of_memory))
        return false;
    run_case(trial);
    for (Buffer *buffer = trial->buffers; buffer < trial->buffers + trial->buffer_count; buffer++) {
        buffer->after = reallocate(NULL, buffer->size, 1);
        trial->ops->download(trial->ops, buffer->after, buffer->device, buffer->size);
    }
    return true;
}

void trial_destroy(Trial *trial)
{
    for (Buffer *buffer = trial->buffers; buffer < trial->buffers + trial->buffer_count; buffer++) {
        trial->ops->release(trial->ops, buffer->device, buffer->size);
        free(buffer->before);
        free(buffer->after);
    }
    free(trial->expectations);
}

int trial_choose(Trial *trial, const char *option, int count)
{
    int choice = trial->variant / trial->variants % count;
    size_t used = strlen(trial->options);
    snprintf(trial->options + used, sizeof trial->options - used, "%s%s %d", used ? ", " : "", option, choice);
    trial->variants *= count;
    return choice;
}

void *trial_block(Trial *trial, size_t bytes)
{
    static const real_bits_t signalling_nan = BY_PRECISION(0x7fa5a5a5, 0x7ff5a5a5a5a5a5a5);
    size_t size = (bytes + 63) / 64 * 64 + 2 * GUARD_BYTES;
    char *device = trial->ops->allocate(trial->ops, size);
    if (!device)
        longjmp(trial->out_of_memory, 1);
    real_bits_t *before = reallocate(NULL, size, 1);
    for (size_t i = 0; i < size / sizeof *before; i++)
        before[i] = signalling_nan;
    assert(trial->buffer_count < (int)LENGTH(trial->buffers));
    trial->buffers[trial->buffer_count++] = (Buffer){device, (char *)before, .size = size};
    return device + GUARD_BYTES;
}

void *trial_opaque_block(Trial *trial, size_t bytes)
{
    void *block = trial_block(trial, bytes);
    trial->buffers[trial->buffer_count - 1].opaque = true;
    return block;
}

static const Buffer *buffer_of(const Trial *trial, const void *device)
{
    const Buffer *buffer = trial->buffers;
    while ((uintptr_t)device - (uintptr_t)buffer->device >= buffer->size)
        buffer++;
    return buffer;
}

void *trial_host(const Trial *trial, const void *device)
{
    const Buffer *buffer = buffer_of(trial, device);
    return buffer->before + ((const char *)device - buffer->device);
}

void trial_upload(Trial *trial)
{
    for (Buffer *buffer = trial->buffers; buffer < trial->buffers + trial->buffer_count; buffer++) {
        if (!buffer->uploaded)
            trial->ops->upload(trial->ops, buffer->device, buffer->before, buffer->size);
        buffer->uploaded = true;
    }
}

static void expect(Trial *trial, const void *device, Expectation expectation)
{
    size_t count = trial->expectation_count++;
    if ((count & (count - 1)) == 0) /* full at each power of two */
        trial->expectations = reallocate(trial->expectations, count ? 2 * count : 1, sizeof expectation);
    const Buffer *buffer = buffer_of(trial, device);
    expectation.buffer = (int)(buffer - trial->buffers);
    expectation.offset = (size_t)((const char *)device - buffer->device);
    trial->expectations[count] = expectation;
}

void expect_near(Trial *trial, const real_t *device, Exact exact)
{
    expect(trial, device, (Expectation){EXPECT_NEAR, .count = 1, .size = sizeof *device, .exact = exact});
}

void expect_same(Trial *trial, const void *device, size_t count, size_t size)
{
    expect(trial, device, (Expectation){EXPECT_SAME, .count = count, .size = size});
}

void expect_anything(Trial *trial, const real_t *device, size_t count)
{
    expect(trial, device, (Expectation){EXPECT_ANYTHING, .count = count, .size = sizeof *device});
}
