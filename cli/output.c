#include "cli/output.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <unistd.h>

#include "base/render/text_table.h"
#include "base/url.h"
#include "cli/terminal.h"

enum { INDENT = 2, GAP = 2 }; /* GAP is also what a TextTable puts between columns */

/* Formats a value for people. The caller frees the text. */
static char *value_text(const cJSON *value)
{
    if (!value || cJSON_IsNull(value) || (cJSON_IsNumber(value) && !isfinite(value->valuedouble)))
        return copy_text("-");
    if (cJSON_IsString(value))
        return copy_text(value->valuestring);
    if (cJSON_IsNumber(value) && value->valuedouble != floor(value->valuedouble))
        return format_text("%.6g", value->valuedouble);
    return json_print(value, JSON_ONE_LINE);
}

/* Prints a list of objects, from `first` on, with the first one's keys as headings. A blank column is the indent. */
static void print_table(const cJSON *first, int indent)
{
    AUTO(text_table_free) TextTable table = {.columns = 1 + (size_t)cJSON_GetArraySize(first)};
    text_table_add(&table, "%*s", indent - GAP, "");
    for (const cJSON *column = first->child; column; column = column->next)
        text_table_add(&table, "%s", column->string);
    for (const cJSON *row = first; row; row = row->next) {
        text_table_add(&table, "%s", "");
        for (const cJSON *column = first->child; column; column = column->next) {
            AUTO_FREE char *text = value_text(json_member(row, column->string));
            text_table_add(&table, "%s", text);
        }
    }
    text_table_write_plain(&table, stdout);
}

static void print_members(const cJSON *object, int indent)
{
    int width = 0;
    for (const cJSON *member = object->child; member; member = member->next)
        if ((int)strlen(member->string) > width)
            width = (int)strlen(member->string);
    for (const cJSON *member = object->child; member; member = member->next) {
        if (cJSON_IsObject(member)) {
            printf("%*s%s\n", indent, "", member->string);
            print_members(member, indent + INDENT);
        } else if (cJSON_IsObject(member->child)) {
            printf("%*s%s\n", indent, "", member->string);
            print_table(member->child, indent + INDENT);
        } else if (cJSON_IsString(member->child)) {
            printf("%*s%s\n", indent, "", member->string);
            for (const cJSON *line = member->child; line; line = line->next)
                printf("%*s%s\n", indent + INDENT, "", cJSON_IsString(line) ? line->valuestring : "-");
        } else {
            AUTO_FREE char *text = value_text(member);
            printf("%*s%-*s%s\n", indent, "", width + GAP, member->string, text);
        }
    }
}

void print_result(const Arguments *arguments, const cJSON *result)
{
    terminal_clear();
    if (flag_given(arguments, "--json")) {
        AUTO_FREE char *text = json_print(result, JSON_INDENTED);
        puts(text);
    } else {
        print_members(result, 0);
    }
}

bool print_with_warnings(const Arguments *arguments, cJSON *result)
{
    if (result && flag_given(arguments, "--json"))
        cJSON_AddItemToObject(result, "warnings", warning_messages(terminal_reporter(arguments)->warnings));
    return print_and_delete(arguments, result);
}

bool print_and_delete(const Arguments *arguments, cJSON *result)
{
    if (!result)
        return false;
    print_result(arguments, result);
    cJSON_Delete(result);
    return true;
}

/* The errno of an earlier failed write is lost, so this asks the pipe itself. */
static bool reader_has_gone(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    return poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP);
}

bool output_flush(Error *error)
{
    int cause = fflush(stdout) == 0 ? 0 : errno;
    if (!ferror(stdout))
        return true;
    if (reader_has_gone())
        return failure(error, "%s", "");
    return failure(error, "cannot write to standard output: %s", cause ? strerror(cause) : "is the disk full?");
}

int output_finish(int status, Error *error)
{
    Error unwritten;
    error_conceal_urls(error);
    bool failed = status == ERROR_FAILED || status == ERROR_REFUSED;
    terminal_clear();
    if (!output_flush(&unwritten) && !failed)
        return output_finish(ERROR_FAILED, &unwritten);
    if (failed && error->message[0])
        fprintf(stderr, "hslm: %s\n", error->message);
    return status;
}
