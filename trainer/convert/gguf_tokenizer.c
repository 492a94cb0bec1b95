/* Neither of llama.cpp's tokenizers is ours. "llama" starts from whole characters and joins any two pieces that spell a
 * token, which comes to the same unless a merge holds part of a character. "gpt2" starts from bytes and joins listed
 * pairs, as we do, but only within the pieces that a pattern cuts; "superbpe" cuts least, at numbers alone. */
#include "trainer/convert/gguf_tokenizer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/memory.h"
#include "tokenizer/bpe/merger.h"
#include "tokenizer/stream/documents.h"
#include "tokenizer/stream/token_list.h"

enum { TYPE_NORMAL = 1, TYPE_CONTROL = 3, TYPE_UNUSED = 5, TYPE_BYTE = 6 };
enum { NAME_SIZE = 3 * TOKEN_BYTES_MAX + 1 };
static const char SPACE_MARK[] = "\xe2\x96\x81"; /* ▁ */

typedef struct {
    const Merges *merges;
    int vocab;
    bool from_bytes; /* "gpt2", not "llama" */
    int unreachable; /* merges that come about in no text */
    int with_digits; /* merges that hold one */
    int32_t types[VOCAB_MAX];
    char bytes[TOKEN_BYTES_MAX], name[NAME_SIZE]; /* of the token at hand */
} Vocabulary;

static size_t spell(Vocabulary *vocabulary, int id)
{
    merges_spell(vocabulary->merges, (Token)id, vocabulary->bytes);
    return vocabulary->merges->length[id];
}

static bool has_digit(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (isdigit((unsigned char)bytes[i]))
            return true;
    return false;
}

/* "llama" would take this text for a byte's token, which has the same name. */
static bool is_byte_name(const char *bytes, size_t size)
{
    return size == 6 && memcmp(bytes, "<0x", 3) == 0 && bytes[5] == '>';
}

/* A merge that spells the separator stays unused, since that is the name of EOS. */
static void take_in(Vocabulary *vocabulary, int id, size_t size)
{
    const char *bytes = vocabulary->bytes;
    if (size == strlen(DOCUMENT_SEPARATOR) && memcmp(bytes, DOCUMENT_SEPARATOR, size) == 0)
        return;
    vocabulary->types[id] = TYPE_NORMAL;
    vocabulary->from_bytes |= utf8_valid_size(bytes, size) < size || is_byte_name(bytes, size);
    vocabulary->with_digits += has_digit(bytes, size);
}

/* A merge that its own text does not encode to comes about in no text at all. Of two that spell the same, one at least
 * is such. They become unused tokens: "llama" would produce them, and llama.cpp aborts on two equal names. */
static void classify_merges(Vocabulary *vocabulary)
{
    Merger *merger = merger_create(vocabulary->merges);
    TokenList tokens = {0};
    for (int id = TOKEN_FIRST_MERGE; id < (int)vocabulary->merges->vocab; id++) {
        size_t size = spell(vocabulary, id);
        tokens.count = 0;
        token_list_add_bytes(&tokens, vocabulary->bytes, size);
        if (merger_run(merger, tokens.items, size) == 1 && tokens.items[0] == id)
            take_in(vocabulary, id, size);
        else
            vocabulary->unreachable++;
    }
    free(tokens.items);
    merger_destroy(merger);
}

/* For "llama" a space is a character like any other, since it would otherwise fall back to the three bytes of ▁. */
static void classify(Vocabulary *vocabulary)
{
    int32_t *types = vocabulary->types;
    for (int id = 0; id < vocabulary->vocab; id++)
        types[id] = id == TOKEN_EOS ? TYPE_CONTROL : TYPE_UNUSED;
    classify_merges(vocabulary);
    for (int id = TOKEN_FIRST_BYTE; id < TOKEN_FIRST_MERGE; id++)
        types[id] = vocabulary->from_bytes || id == TOKEN_FIRST_BYTE + ' ' ? TYPE_NORMAL : TYPE_BYTE;
}

/* GPT-2's alphabet: a visible Latin-1 byte stands for itself, and the others for U+0100 and on, in their order. */
static char *put_byte_letter(char *end, uint8_t byte)
{
    int letter = byte <= ' ' ? 0x100 + byte : byte >= 0x7f && byte <= 0xa0 ? 0x121 + byte - 0x7f : byte;
    letter = byte == 0xad ? 0x143 : letter;
    if (letter >= 0x80)
        *end++ = (char)(0xc0 | letter >> 6);
    *end++ = (char)(letter >= 0x80 ? 0x80 | (letter & 0x3f) : letter);
    return end;
}

/* Returns where the text ends. */
static char *put_text(Vocabulary *vocabulary, int id, char *end)
{
    size_t size = spell(vocabulary, id);
    for (const char *byte = vocabulary->bytes; byte < vocabulary->bytes + size; byte++) {
        if (vocabulary->from_bytes)
            end = put_byte_letter(end, (uint8_t)*byte);
        else if (*byte == ' ')
            end = stpcpy(end, SPACE_MARK);
        else
            *end++ = *byte;
    }
    return end;
}

/* Returns its size. Both tokenizers replace spaces first, so a name that has one is never taken for text. */
static size_t name_token(Vocabulary *vocabulary, int id)
{
    char *name = vocabulary->name;
    switch (vocabulary->types[id]) {
    case TYPE_NORMAL:
        return (size_t)(put_text(vocabulary, id, name) - name);
    case TYPE_BYTE:
        return (size_t)snprintf(name, NAME_SIZE, "<0x%02X>", id - TOKEN_FIRST_BYTE);
    case TYPE_CONTROL:
        return (size_t)(stpcpy(name, DOCUMENT_SEPARATOR) - name);
    default:
        return (size_t)snprintf(name, NAME_SIZE, "<unused %d>", id);
    }
}

static void add_tokens(GgufWriter *writer, Vocabulary *vocabulary)
{
    gguf_add_array(writer, "tokenizer.ggml.tokens", GGUF_STRING, (uint64_t)vocabulary->vocab);
    for (int id = 0; id < vocabulary->vocab; id++)
        gguf_put_string(writer, vocabulary->name, name_token(vocabulary, id));
    gguf_add_array(writer, "tokenizer.ggml.token_type", GGUF_INT32, (uint64_t)vocabulary->vocab);
    fwrite(vocabulary->types, sizeof *vocabulary->types, (size_t)vocabulary->vocab, writer->stream);
}

/* The highest score joins first. */
static void add_scores(GgufWriter *writer, const Vocabulary *vocabulary)
{
    gguf_add_array(writer, "tokenizer.ggml.scores", GGUF_FLOAT32, (uint64_t)vocabulary->vocab);
    for (int id = 0; id < vocabulary->vocab; id++)
        fwrite(&(float){(float)-id}, sizeof(float), 1, writer->stream);
}

static int count_merges_in_use(const Vocabulary *vocabulary)
{
    int count = 0;
    for (int id = TOKEN_FIRST_MERGE; id < vocabulary->vocab; id++)
        count += vocabulary->types[id] == TYPE_NORMAL;
    return count;
}

static void add_pairs(GgufWriter *writer, Vocabulary *vocabulary)
{
    gguf_add_text(writer, "tokenizer.ggml.pre", "superbpe");
    gguf_add_array(writer, "tokenizer.ggml.merges", GGUF_STRING, (uint64_t)count_merges_in_use(vocabulary));
    for (int id = TOKEN_FIRST_MERGE; id < vocabulary->vocab; id++) {
        if (vocabulary->types[id] != TYPE_NORMAL)
            continue;
        Pair pair = vocabulary->merges->parts[id];
        char *end = put_text(vocabulary, pair.left, vocabulary->name);
        end = put_text(vocabulary, pair.right, stpcpy(end, " "));
        gguf_put_string(writer, vocabulary->name, (size_t)(end - vocabulary->name));
    }
}

/* The model has never seen BOS: what comes before a document is EOS. */
static void add_special_ids(GgufWriter *writer)
{
    gguf_add_uint32(writer, "tokenizer.ggml.bos_token_id", TOKEN_EOS);
    gguf_add_uint32(writer, "tokenizer.ggml.eos_token_id", TOKEN_EOS);
    gguf_add_uint32(writer, "tokenizer.ggml.unknown_token_id", TOKEN_UNK);
    gguf_add_uint32(writer, "tokenizer.ggml.padding_token_id", TOKEN_PAD);
    gguf_add_bool(writer, "tokenizer.ggml.add_bos_token", false);
    gguf_add_bool(writer, "tokenizer.ggml.add_eos_token", false);
    gguf_add_bool(writer, "tokenizer.ggml.add_space_prefix", false);
}

static void report_differences(const Vocabulary *vocabulary, Reporter *reporter)
{
    if (vocabulary->unreachable)
        report_note(reporter,
                    "%d of the merges come about in no text, since earlier ones take their bytes; they are exported "
                    "as unused tokens, which print nothing",
                    vocabulary->unreachable);
    if (vocabulary->from_bytes && vocabulary->with_digits)
        report_note(reporter,
                    "warning: next to digits, llama.cpp may encode a prompt into other tokens than hslm does: its "
                    "byte-level tokenizer, which these merges need, cuts text at numbers, and %d of them hold a digit",
                    vocabulary->with_digits);
}

const char *gguf_add_tokenizer(GgufWriter *writer, const Merges *merges, int vocab, Reporter *reporter)
{
    Vocabulary *vocabulary = allocate(1, sizeof *vocabulary);
    vocabulary->merges = merges;
    vocabulary->vocab = vocab;
    classify(vocabulary);
    const char *name = vocabulary->from_bytes ? "gpt2" : "llama";
    gguf_add_text(writer, "tokenizer.ggml.model", name);
    add_tokens(writer, vocabulary);
    if (vocabulary->from_bytes)
        add_pairs(writer, vocabulary);
    else
        add_scores(writer, vocabulary);
    add_special_ids(writer);
    report_differences(vocabulary, reporter);
    free(vocabulary);
    return name;
}
