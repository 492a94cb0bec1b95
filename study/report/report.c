#include "study/report/report.h"

#include "base/files.h"
#include "study/report/tables.h"

typedef struct {
    void (*write_table)(const TextTable *, FILE *);
    void (*write_text)(FILE *, const char *);
    const char *item;    /* what goes before a sentence */
    const char *warning; /* the same for a warning; NULL where the reporter has shown them */
} TextStyle;

static const TextStyle plain = {text_table_write_plain, plain_write_text, "", NULL};
static const TextStyle markdown = {text_table_write_markdown, markdown_write_text, "- ", "- **Warning:** "};

/* Writes the table and frees it. */
static void write_table(const TextStyle *style, TextTable table, FILE *out)
{
    fputc('\n', out);
    style->write_table(&table, out);
    text_table_free(&table);
}

/* Writes a newline before each sentence, so the first one follows a blank line. Returns whether there were any. */
static bool write_sentences(const TextStyle *style, const char *prefix, const cJSON *sentences, FILE *out)
{
    for (const cJSON *sentence = sentences->child; sentence; sentence = sentence->next) {
        fprintf(out, "\n%s", prefix);
        style->write_text(out, sentence->valuestring);
    }
    return sentences->child;
}

static void write_result(const TextStyle *style, const Findings *findings, FILE *out)
{
    write_table(style, summary_of_rules(findings), out);
    write_table(style, summary_of_figures(&findings->figures), out);
    bool wrote = false;
    for (size_t i = 0; i < findings->verdict.count; i++) {
        const Judgement *judgement = &findings->verdict.judgements[i];
        if (judgement->remark[0]) {
            fprintf(out, "\n%s%s: ", style->item, rule_infos[judgement->kind].name);
            style->write_text(out, judgement->remark);
            wrote = true;
        }
    }
    wrote |= write_sentences(style, style->item, findings->notes, out);
    if (style->warning)
        wrote |= write_sentences(style, style->warning, findings->warnings, out);
    if (wrote)
        fputc('\n', out);
}

void report_write_plain(const Findings *findings, FILE *out)
{
    fprintf(out, "%s: ", verdict_names[findings->verdict.outcome]);
    plain_write_text(out, findings->plan->title);
    fprintf(out, "\n%s\n", findings->reason);
    write_result(&plain, findings, out);
}

static void write_markdown(const Findings *findings, FILE *out)
{
    fprintf(out, "## %s: ", verdict_names[findings->verdict.outcome]);
    markdown_write_text(out, findings->plan->title);
    fprintf(out, "\n\n%s\n", findings->reason);
    write_result(&markdown, findings, out);
    fputs("\n<details><summary>Seeds, arms, data and method</summary>\n", out);
    write_table(&markdown, summary_of_seeds(findings), out);
    write_table(&markdown, summary_of_arms(findings->evidence, findings->differences), out);
    write_table(&markdown, summary_of_method(findings), out);
    fputs("\n</details>\n", out);
}

static void write_json(const Findings *findings, FILE *out)
{
    AUTO_JSON cJSON *verdict = report_json(findings);
    AUTO_FREE char *text = json_print(verdict, JSON_INDENTED);
    fprintf(out, "%s\n", text);
}

static bool save(const Findings *findings, const char *folder, const char *name,
                 void (*write)(const Findings *, FILE *), Error *error)
{
    AUTO_FREE char *path = path_join(folder, name);
    AtomicFile file;
    if (!atomic_file_open(&file, path, error))
        return false;
    write(findings, file.stream);
    return atomic_file_commit(&file, error);
}

bool reports_save(const Findings *findings, const char *folder, Error *error)
{
    return save(findings, folder, "report.md", write_markdown, error) &&
           save(findings, folder, "report.html", report_write_html, error) &&
           save(findings, folder, "verdict.json", write_json, error);
}
