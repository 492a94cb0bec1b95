#include "data/held_out/lines.h"

#include "base/math/random.h"
#include "base/memory.h"

enum { NEWLINE = TOKEN_FIRST_BYTE + '\n', RUN_LENGTH = 32 };

/* A line's hash is a polynomial in this number, so a token's bytes can be added all at once. */
static const uint64_t BASE = 0x9e3779b97f4a7c15u;

/* Some bytes without a newline. Appending them turns a hash h into h * factor + hash. */
typedef struct {
    uint64_t hash, factor, size;
} HashedBytes;

static const HashedBytes NO_BYTES = {.factor = 1};

typedef struct {
    Sink sink;
    Spelling spelling;
    LineVisitor *visit;
    void *context;
    HashedLine line;
    bool line_has_ended;           /* it still takes the newlines that follow */
    uint64_t place;                /* of the current token */
    uint64_t recent;               /* the last four ids, if it goes by runs */
    HashedBytes pieces[VOCAB_MAX]; /* of the tokens seen so far that are one piece; zeroed for the others */
} Scanner;

static HashedBytes piece_with(HashedBytes piece, uint64_t symbol)
{
    return (HashedBytes){piece.hash * BASE + symbol + 1, piece.factor * BASE, piece.size + 1};
}

/* Visits the current line, and starts the next at `place`. */
static void start_line(Scanner *scanner, uint64_t place)
{
    HashedLine *line = &scanner->line;
    line->hash = random_mix(line->hash) | 1;
    if (line->size)
        scanner->visit(scanner->context, line);
    *line = (HashedLine){.whole = {place, place}};
    scanner->line_has_ended = false;
}

static inline void add_piece(Scanner *scanner, HashedBytes piece)
{
    HashedLine *line = &scanner->line;
    if (!piece.size)
        return;
    if (scanner->line_has_ended)
        start_line(scanner, scanner->place);
    if (!line->size)
        line->text.begin = scanner->place;
    line->hash = line->hash * piece.factor + piece.hash;
    line->size += piece.size;
    line->text.end = line->whole.end = scanner->place + 1;
}

static void end_line(Scanner *scanner)
{
    scanner->line.whole.end = scanner->place + 1;
    scanner->line_has_ended = scanner->line.size > 0;
}

static void add_spelled(Scanner *scanner, Token token)
{
    char bytes[TOKEN_BYTES_MAX];
    size_t size = tokenizer_token_bytes(scanner->spelling.tokenizer, token, bytes);
    HashedBytes piece = NO_BYTES;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != '\n') {
            piece = piece_with(piece, (unsigned char)bytes[i]);
            continue;
        }
        add_piece(scanner, piece);
        end_line(scanner);
        piece = NO_BYTES;
    }
    add_piece(scanner, piece);
    if (piece.size == size)
        scanner->pieces[token] = piece;
}

/* A run's end depends only on the last ids, so copies of a text are cut alike wherever they stand. */
static void add_to_run(Scanner *scanner, Token token)
{
    add_piece(scanner, piece_with(NO_BYTES, (uint64_t)token));
    scanner->recent = scanner->recent << 16 | (uint64_t)token;
    if (random_mix(scanner->recent) % RUN_LENGTH == 0)
        end_line(scanner);
}

static void add_unfamiliar(Scanner *scanner, Token token)
{
    const Tokenizer *tokenizer = scanner->spelling.tokenizer;
    if (token == (tokenizer ? tokenizer_eos(tokenizer) : TOKEN_EOS)) {
        end_line(scanner);
        start_line(scanner, scanner->place + 1);
        scanner->recent = 0;
    } else if (tokenizer) {
        add_spelled(scanner, token);
    } else if (token == NEWLINE) {
        end_line(scanner);
        scanner->recent = 0;
    } else if (scanner->spelling.by_runs) {
        add_to_run(scanner, token);
    } else {
        scanner->pieces[token] = piece_with(NO_BYTES, (uint64_t)(token - TOKEN_FIRST_BYTE));
        add_piece(scanner, scanner->pieces[token]);
    }
}

static bool scan_tokens(Sink *sink, const Token *tokens, size_t count, Error *error)
{
    Scanner *scanner = (Scanner *)sink;
    for (size_t i = 0; i < count; i++, scanner->place++)
        if (scanner->pieces[tokens[i]].size)
            add_piece(scanner, scanner->pieces[tokens[i]]);
        else
            add_unfamiliar(scanner, tokens[i]);
    return true;
}

Sink *line_scanner_create(Spelling spelling, LineVisitor *visit, void *context)
{
    Scanner *scanner = allocate(1, sizeof *scanner);
    scanner->sink.write = scan_tokens;
    scanner->spelling = spelling;
    scanner->visit = visit;
    scanner->context = context;
    return &scanner->sink;
}

void line_scanner_close(Sink *scanner)
{
    start_line((Scanner *)scanner, 0);
    free(scanner);
}
