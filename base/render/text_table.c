#include "base/render/text_table.h"

#include <ctype.h>
#include <stdarg.h>

#include "base/memory.h"
#include "base/render/markup.h"

void text_table_add(TextTable *table, const char *format, ...)
{
    char cell[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cell, sizeof cell, format, arguments);
    va_end(arguments);
    table->cells = reallocate(table->cells, table->count + 1, sizeof *table->cells);
    table->cells[table->count++] = copy_text(cell);
}

TextTable text_table_start(size_t columns, const char *const *headings)
{
    TextTable table = {columns};
    for (size_t column = 0; column < columns; column++)
        text_table_add(&table, "%s", headings[column]);
    return table;
}

void text_table_free(TextTable *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i]);
    free(table->cells);
    *table = (TextTable){0};
}

static void write_printable(FILE *out, char byte)
{
    fputc(iscntrl((unsigned char)byte) ? ' ' : byte, out);
}

void plain_write_text(FILE *out, const char *text)
{
    for (; *text; text++)
        write_printable(out, *text);
}

void markdown_write_text(FILE *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        bool inside_word = at > text && isalnum((unsigned char)at[-1]) && isalnum((unsigned char)at[1]);
        if (strchr("\\`*[]<>|&#~$", *at) || (*at == '_' && !inside_word))
            fputc('\\', out);
        write_printable(out, *at);
    }
}

static int text_width(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

void text_table_write_plain(const TextTable *table, FILE *out)
{
    AUTO_FREE int *widths = allocate(table->columns, sizeof *widths);
    for (size_t i = 0; i < table->count; i++)
        if (text_width(table->cells[i]) > widths[i % table->columns])
            widths[i % table->columns] = text_width(table->cells[i]);
    int padding = 0; /* written only before more text, so that no line ends in spaces */
    for (size_t i = 0; i < table->count; i++) {
        if (table->cells[i][0]) {
            fprintf(out, "%*s", padding, "");
            padding = 0;
        }
        plain_write_text(out, table->cells[i]);
        padding += widths[i % table->columns] - text_width(table->cells[i]) + 2;
        if ((i + 1) % table->columns == 0) {
            fputc('\n', out);
            padding = 0;
        }
    }
}

void text_table_write_markdown(const TextTable *table, FILE *out)
{
    for (size_t i = 0; i < table->count; i++) {
        fputs("| ", out);
        markdown_write_text(out, table->cells[i]);
        fputs((i + 1) % table->columns ? " " : " |\n", out);
        if (i + 1 == table->columns) {
            for (size_t column = 0; column < table->columns; column++)
                fputs("| --- ", out);
            fputs("|\n", out);
        }
    }
}

void text_table_write_html(const TextTable *table, FILE *out)
{
    fputs("<div class=\"scroll\"><table>\n", out);
    for (size_t first = 0; first < table->count; first += table->columns) {
        fputs("<tr>", out);
        for (size_t column = 0; column < table->columns; column++) {
            fputs(first ? "<td>" : "<th>", out);
            markup_write_text(out, table->cells[first + column]);
            fputs(first ? "</td>" : "</th>", out);
        }
        fputs("</tr>\n", out);
    }
    fputs("</table></div>\n", out);
}
