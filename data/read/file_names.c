#include "data/read/file_names.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "base/paths.h"

bool is_among_words(const char *word, size_t size, const char *list)
{
    while (*list) {
        size_t length = strcspn(list, " ");
        if (length == size && strncasecmp(list, word, size) == 0)
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}

static bool is_compression(const char *dot)
{
    return dot && is_among_words(dot + 1, strlen(dot + 1), "gz gzip zst zstd xz bz2");
}

/* Returns the extension without its dot. *size is 0 if there is none. */
static const char *extension_of(const char *path, size_t *size)
{
    const char *name = path_name(path), *end = name + strlen(name), *dot = strrchr(name, '.');
    if (is_compression(dot)) {
        end = dot;
        dot = memrchr(name, '.', (size_t)(end - name));
    }
    *size = dot ? (size_t)(end - dot - 1) : 0;
    return end - *size;
}

bool has_extension(const char *path, const char *extensions)
{
    size_t size;
    const char *extension = extension_of(path, &size);
    return is_among_words(extension, size, extensions);
}

ReadFormat format_by_name(const char *path)
{
    if (has_extension(path, "jsonl ndjson json"))
        return READ_JSON;
    if (has_extension(path, "csv tsv"))
        return READ_CSV;
    return has_extension(path, "parquet") ? READ_PARQUET : READ_AUTO;
}

bool is_named_as_archive(const char *path)
{
    return has_extension(path, "zip tar tgz tzst txz tbz tbz2");
}

bool is_named_as_packed(const char *path)
{
    return is_named_as_archive(path) || is_compression(strrchr(path_name(path), '.'));
}

bool is_named_as_shard(const char *path)
{
    return has_extension(path, "jsonl ndjson parquet");
}

bool is_named_as_corpus(const char *path)
{
    size_t size;
    const char *extension = extension_of(path, &size);
    bool is_number_or_none = strspn(extension, "0123456789") >= size;
    return is_number_or_none || format_by_name(path) != READ_AUTO || is_named_as_archive(path) ||
           has_extension(path, "txt text raw tokens");
}

bool is_named_as_media(const char *path)
{
    return has_extension(path, "png jpg jpeg gif webp bmp tif tiff ico svg pdf mp3 wav flac ogg mp4 webm "
                               "safetensors gguf onnx pt pth ckpt");
}

bool is_named_as_binary(const char *path)
{
    return is_named_as_media(path) ||
           has_extension(path, "pyc pyo o a so dll exe class jar whl bin idx npy npz pkl pickle h5 tok");
}

bool is_named_as_code(const char *path)
{
    return has_extension(path,
                         "py pyi ipynb sh bash bat ps1 slurm sbatch c h cc cpp hpp cu rs go java kt scala js jsx "
                         "ts tsx rb lua jl r m php swift sql cmake yaml yml toml ini cfg conf md rst html css log");
}

bool is_named_as_card(const char *path)
{
    const char *name = path_name(path);
    return is_among_words(name, strcspn(name, "."), "readme license licence copying citation requirements") ||
           fnmatch("LICEN[CS]E[-_]*", name, 0) == 0 || fnmatch("requirements[-_]*.txt", name, 0) == 0 ||
           is_among_words(name, strlen(name),
                          "dataset_infos.json dataset_info.json dataset_dict.json state.json dataset-metadata.json");
}
