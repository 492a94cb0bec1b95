#include "trainer/convert/gguf_writer.h"

#include <string.h>

enum { VERSION = 3, COUNTS_AT = 8, ALIGNMENT = 32 };

static void put_uint32(GgufWriter *writer, uint32_t value)
{
    fwrite(&value, sizeof value, 1, writer->stream);
}

static void put_uint64(GgufWriter *writer, uint64_t value)
{
    fwrite(&value, sizeof value, 1, writer->stream);
}

void gguf_put_string(GgufWriter *writer, const char *bytes, size_t size)
{
    put_uint64(writer, size);
    fwrite(bytes, 1, size, writer->stream);
}

static void put_counts(GgufWriter *writer)
{
    put_uint64(writer, writer->tensors);
    put_uint64(writer, writer->keys);
}

GgufWriter gguf_begin(FILE *stream)
{
    GgufWriter writer = {stream};
    fputs("GGUF", stream);
    put_uint32(&writer, VERSION);
    put_counts(&writer);
    return writer;
}

static void add_key(GgufWriter *writer, const char *key, GgufValueType type)
{
    gguf_put_string(writer, key, strlen(key));
    put_uint32(writer, type);
    writer->keys++;
}

void gguf_add_uint32(GgufWriter *writer, const char *key, int value)
{
    add_key(writer, key, GGUF_UINT32);
    put_uint32(writer, (uint32_t)value);
}

void gguf_add_uint64(GgufWriter *writer, const char *key, uint64_t value)
{
    add_key(writer, key, GGUF_UINT64);
    put_uint64(writer, value);
}

void gguf_add_float32(GgufWriter *writer, const char *key, float value)
{
    add_key(writer, key, GGUF_FLOAT32);
    fwrite(&value, sizeof value, 1, writer->stream);
}

void gguf_add_bool(GgufWriter *writer, const char *key, bool value)
{
    add_key(writer, key, GGUF_BOOL);
    fputc(value, writer->stream);
}

void gguf_add_text(GgufWriter *writer, const char *key, const char *text)
{
    add_key(writer, key, GGUF_STRING);
    gguf_put_string(writer, text, strlen(text));
}

void gguf_add_array(GgufWriter *writer, const char *key, GgufValueType type, int count)
{
    add_key(writer, key, GGUF_ARRAY);
    put_uint32(writer, type);
    put_uint64(writer, (uint64_t)count);
}

void gguf_list_tensor(GgufWriter *writer, const char *name, int rows, int width, int type, uint64_t size)
{
    gguf_put_string(writer, name, strlen(name));
    put_uint32(writer, rows ? 2 : 1);
    put_uint64(writer, (uint64_t)width);
    if (rows)
        put_uint64(writer, (uint64_t)rows);
    put_uint32(writer, (uint32_t)type);
    put_uint64(writer, writer->data_size);
    writer->data_size += size + -size % ALIGNMENT;
    writer->tensors++;
}

void gguf_align(GgufWriter *writer)
{
    static const char zeros[ALIGNMENT];
    fwrite(zeros, 1, -(uint64_t)ftello(writer->stream) % ALIGNMENT, writer->stream);
}

void gguf_end(GgufWriter *writer)
{
    gguf_align(writer);
    if (fseeko(writer->stream, COUNTS_AT, SEEK_SET) == 0) /* if its flush fails, that sets the stream's error */
        put_counts(writer);
}
