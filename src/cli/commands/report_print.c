/* Builds the results that a format needs, and puts the overview together. */
#include "cli/commands/report_print.h"

#include "base/escape.h"
#include "base/text.h"
#include "cli/core/console.h"
#include "output/report.h"
#include "output/summary.h"
#include "output/verdict.h"
#include "sources/source.h"
#include "trace/advice.h"

enum {
    DEFAULT_LIMIT = 30,
    OVERVIEW_TREE_LINES = 14
};

static const double DEFAULT_STACK_PERCENT = 1; /* of the focus, or of the largest change */

/* Text shows what matters. The other formats show everything, unless the options say otherwise. */
static void choose_limits(struct report *report, const struct sections *sections,
                          const struct plan *plan, bool is_text)
{
    const struct query *asked = &sections->asked,
                       *query = is_text || plan->series ? &plan->query : asked;
    if (!is_text && report->result->options.flat)
        query = asked;
    report->limit = query->limit;
    report->min_percent =
        asked->limit && !asked->min_percent && !plan->has_tree ? 0 : query->min_percent;
    bool is_in_order = plan->sort_key >= 0 && plan->keys[plan->sort_key].type == CELL_TIME;
    if (is_text && !report->limit && !asked->min_percent && !is_in_order)
        report->limit = DEFAULT_LIMIT;
    if (is_text && !report->min_percent && plan->has_tree && !report->result->options.flat)
        report->min_percent = DEFAULT_STACK_PERCENT *
                              MIN(result_share(report->result, report->result->root->size), 100) /
                              100;
    report->min_percent = MAX(report->min_percent, 0);
}

static void collect_notes(struct buffer *notes, const struct section *section,
                          const struct sections *sections)
{
    const struct table *table = section->plan.table;
    const struct pipeline *pipeline = &section->pipelines[SIDE_NEW];
    if (pipeline->region_filter)
        buffer_printf(notes, "Only what was inside %s region%s\n",
                      format_count(pipeline->inside.region_count, (char[QUANTITY_TEXT_SIZE]){0}),
                      pipeline->inside.region_count == 1 ? "" : "s");
    if (table->describe)
        table->describe(scan_table(&sections->scans[SIDE_NEW], table)->state, notes);
}

static pk_error *print_section(struct buffer *out, const struct sections *sections,
                               const struct section *section, const struct printing *printing,
                               struct report report)
{
    const struct plan *plan = &section->plan;
    const struct view *view = &section->pipelines[SIDE_NEW].view;
    bool is_text = strcmp(printing->format, "text") == 0,
         is_svg = strcmp(printing->format, "svg") == 0;
    bool is_json = strcmp(printing->format, "json") == 0;
    struct result_options options = {
        sections->request.has_base ? &section->pipelines[SIDE_BASE].view : NULL, plan->query.invert,
        is_text ? plan->query.flat && !plan->series : !is_svg};
    if (plan->query.folds_idle_waits && plan->query.without_idle)
        options.hidden_stacks = &sections->summary.waiting_stacks;
    CLEANUP(result_deinit) struct result result = {0};
    CLEANUP(result_deinit) struct result other = {0};
    TRY(result_init(&result, view, &options));
    if (options.hidden_stacks && !result.root->children && !*report.notes)
        return NULL;
    buffer_append_string(out, sections->is_overview ? "\n" : "");
    report.result = &result;
    if (is_json && plan->has_tree) {
        TRY(result_init(&other, view, &(struct result_options){options.base, options.invert}));
        report.tree = &other;
    } else if (is_text && plan->query.focus && plan->has_tree && !options.invert &&
               result.root->children) {
        TRY(result_init(&other, view, &(struct result_options){options.base, true, options.flat}));
        report.callers = &other;
    }
    report.title = section->title;
    report.idle_count = section->pipelines[SIDE_NEW].idle_count;
    report.width = printing->width;
    report.colour = printing->colour;
    choose_limits(&report, sections, plan, is_text);
    (is_text   ? report_append_text
     : is_svg  ? report_append_svg
     : is_json ? report_append_json
               : report_append_csv)(out, &report);
    if (!is_text && !is_json)
        console_notes(report.notes);
    return NULL;
}

static pk_error *print_one(struct buffer *out, const struct sections *sections,
                           const struct printing *printing)
{
    const struct section *section = sections_best(sections);
    const struct table *table = section->plan.table;
    const char *hint = advice_for_table(printing->reader, table->name, table->hint);
    if (!sections_have_rows(sections, table))
        console_warning("there are no %ss%s%s", table->row_name, hint ? "; " : "", hint ?: "");
    pipeline_warn(&section->pipelines[SIDE_NEW], &console_warnings);
    AUTO_BUFFER struct buffer notes = {0};
    collect_notes(&notes, section, sections);
    TRY(print_section(out, sections, section, printing,
                      (struct report){.notes = buffer_string(&notes)}));
    return buffer_check(&notes);
}

static void append_heading(struct buffer *out, const struct printing *printing,
                           const struct time_axis *axis)
{
    struct reader_totals totals = reader_totals(printing->reader);
    size_t count = reader_trace_count(printing->reader);
    if (printing->subject || count == 1)
        escape_terminal(out, bytes_of_string(printing->subject
                                                 ? printing->subject
                                                 : reader_trace(printing->reader, 0)->path));
    else
        buffer_printf(out, "%zu traces", count);
    buffer_append_string(out, ": ");
    /* A live session's axis is empty. */
    if (axis->end > axis->start)
        buffer_printf(out, "%s, ",
                      format_duration((double)axis->end - (double)axis->start,
                                      (char[QUANTITY_TEXT_SIZE]){0}));
    buffer_printf(out, "%s event%s lost%s\n",
                  totals.lost ? format_count(totals.lost, (char[QUANTITY_TEXT_SIZE]){0}) : "no",
                  totals.lost == 1 ? "" : "s", totals.damaged ? ", damaged" : "");
}

/* A field is unknown only if no section's events had it. */
static void warn_of_fields(const struct sections *sections)
{
    for (size_t i = 0; i < sections->list.count; i++) {
        if (sections->list.items[i]->plan.table->role == ROLE_EVENTS)
            pipeline_warn(&sections->list.items[i]->pipelines[SIDE_NEW], &console_warnings);
    }
}

/* Its source was recorded only in part, or would bury the profile. */
static bool is_only_for_summary(const struct table *table, const struct printing *printing)
{
    const struct source *source = source_of_table(table);
    return !source->is_profile && arguments_is_default(printing->arguments, source->name);
}

static void note_idle_threads(struct buffer *notes, size_t count)
{
    if (count)
        buffer_printf(notes,
                      "Left out: where %s thread%s only for work or for others; --idle "
                      "keeps that\n",
                      format_count(count, (char[QUANTITY_TEXT_SIZE]){0}),
                      count == 1 ? " waits" : "s wait");
}

static pk_error *print_overview(struct buffer *out, const struct sections *sections,
                                const struct printing *printing, struct command_around command)
{
    struct section *const *list = sections->list.items;
    const struct section *before = NULL;
    AUTO_BUFFER struct buffer notes = {0};
    append_heading(out, printing, &list[0]->pipelines[SIDE_NEW].view.axis);
    summary_append_text(out, &sections->summary, command);
    for (size_t i = 0; i < sections->list.count; i++) {
        const struct plan *plan = &list[i]->plan;
        bool continues = before && before->plan.table == plan->table;
        buffer_clear(&notes);
        if (!continues)
            collect_notes(&notes, list[i], sections);
        bool has_own_notes = notes.size && !plan->query.inside;
        if ((!list[i]->pipelines[SIDE_NEW].view.groups.count && !has_own_notes) ||
            is_only_for_summary(plan->table, printing))
            continue;
        if (!continues && plan->query.folds_idle_waits && plan->query.without_idle)
            note_idle_threads(&notes, sections->summary.idle_threads);
        struct report report = {.notes = buffer_string(&notes),
                                .most_lines = OVERVIEW_TREE_LINES,
                                .repeats_totals =
                                    continues && !before->plan.query.where && !plan->query.where};
        TRY(print_section(out, sections, list[i], printing, report));
        before = list[i];
    }
    warn_of_fields(sections);
    const struct pipeline *first = &list[0]->pipelines[SIDE_NEW];
    if (!before && first->region_filter && !first->inside.region_count)
        console_warning("no region matches --inside; --view regions lists them");
    buffer_append_string(out, before ? "\nFor more: --view list, --by COLUMNS, --focus FUNCTION\n"
                                     : "\nThere is nothing to report.\n");
    return buffer_check(&notes);
}

/* A terminal is not given control characters, so those are spelled as a shell reads them. */
static void append_word(struct buffer *out, const char *word)
{
    if (escape_is_plain(bytes_of_string(word), ESCAPE_TERMINAL)) {
        append_shell_word(out, word);
        return;
    }
    buffer_append_string(out, "$'");
    for (const uint8_t *at = (const uint8_t *)word; *at; at++) {
        if (*at < ' ' || *at > '~' || *at == '\'' || *at == '\\')
            buffer_printf(out, "\\%03o", *at);
        else
            buffer_append_byte(out, *at);
    }
    buffer_append_byte(out, '\'');
}

/* The options that chose what was read. A trace that was just recorded is gone, so they stay. */
static void append_input(struct buffer *out, const struct arguments *arguments)
{
    static const char *const others[] = {"format", "report", "limit", "min", "idle", "step"};
    buffer_append_string(out, "pikes report");
    for (size_t i = 0; i < arguments->operands.count; i++) {
        buffer_append_string(
            out,
            *arguments->operands.items[i] == '-' && arguments->operands.items[i][1] ? " ./" : " ");
        append_word(out, arguments->operands.items[i]);
    }
    for (size_t i = 0; i < arguments->options.count; i++) {
        const struct given_option *given = &arguments->options.items[i];
        bool is_kept = !given->is_default;
        for (size_t j = 0; j < COUNT_OF(others); j++)
            is_kept &= strcmp(given->spec->name, others[j]) != 0;
        if (!is_kept)
            continue;
        if (given->spec->letter)
            buffer_printf(out, " -%c", given->spec->letter);
        else
            buffer_printf(out, " --%s", given->spec->name);
        if (!*given->value && !option_needs_value(given->spec))
            continue;
        buffer_append_byte(out, option_needs_value(given->spec) ? ' ' : '=');
        append_word(out, given->value);
    }
}

pk_error *report_print(struct buffer *out, const struct sections *sections,
                       const struct printing *printing)
{
    AUTO_BUFFER struct buffer before = {0};
    AUTO_BUFFER struct buffer after = {0};
    append_input(&before, printing->arguments);
    for (char **word = printing->arguments->program; word && *word; word++) {
        buffer_append_string(&after, after.size ? " " : " -- ");
        append_word(&after, *word);
    }
    struct command_around command = {.before = buffer_string(&before),
                                     .after = buffer_string(&after)};
    TRY(buffer_check(&before) ?: buffer_check(&after));
    if (sections->is_overview)
        return print_overview(out, sections, printing, command);
    TRY(print_one(out, sections, printing));
    if (sections->has_summary) {
        struct json json = json_reopen(out);
        summary_put(&json, "summary", &sections->summary, &command);
        end_document(&json);
    }
    return NULL;
}
