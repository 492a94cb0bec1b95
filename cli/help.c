#include "cli/help.h"

#include <string.h>

enum { NAME_COLUMN = 22 };

/* Prints each line of `text`, indented, after `prefix` if there is one. */
static void print_lines(FILE *stream, const char *prefix, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, "\n");
        fprintf(stream, "  %s%s%.*s\n", prefix, *prefix ? " " : "", length, text);
        text += length + (text[length] == '\n');
    }
}

static void print_entry(FILE *stream, const char *name, const char *value, const char *help)
{
    int used = fprintf(stream, "  %s %s", name, value ? value : "");
    fprintf(stream, "%*s %s\n", used < NAME_COLUMN ? NAME_COLUMN - used : 0, "", help);
}

void print_help(FILE *stream, const char *path, const Command *command)
{
    fprintf(stream, "%s: %s\n\nUsage:\n", path, command->summary);
    print_lines(stream, path, command->usage ? command->usage : "[FLAG]...");
    if (command->details)
        fprintf(stream, "\n%s\n", command->details);
    if (command->subcommands) {
        fputs("\nCommands, each with its own --help:\n", stream);
        for (const Command *const *inner = command->subcommands; *inner; inner++)
            print_entry(stream, (*inner)->name, NULL, (*inner)->summary);
    }
    if (command->flags) {
        fputs("\nFlags:\n", stream);
        for (const Flag *flag = command->flags; flag->name; flag++)
            print_entry(stream, flag->name, flag->value, flag->help);
    }
    if (command->example) {
        fputs(strchr(command->example, '\n') ? "\nExamples:\n" : "\nExample:\n", stream);
        print_lines(stream, "", command->example);
    }
}
