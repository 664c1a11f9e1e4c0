/* Collects a manifest's errors and warnings. */
#include "schema/manifest/parser.h"

#include <stdio.h>

enum {
    MOST_PROBLEMS = 1000, /* errors, and as many warnings */
    LONGEST_MESSAGE = 2048,
};

static PRINTF(4, 0) void report(struct parser *parser, bool is_error, uint32_t line,
                                const char *format, va_list arguments)
{
    size_t *count = is_error ? &parser->error_count : &parser->warning_count;
    if (parser->muted || *count > MOST_PROBLEMS)
        return;
    char text[LONGEST_MESSAGE];
    if (++*count > MOST_PROBLEMS)
        snprintf(text, sizeof text, "there are more %s; only %d are shown",
                 is_error ? "errors" : "warnings", MOST_PROBLEMS);
    else
        vsnprintf(text, sizeof text, format, arguments);
    struct manifest_problem problem = {is_error, MAX(line, 1), parser_keep(parser, text)};
    parser->out_of_memory |= !ARRAY_PUSH(&parser->problems, problem);
}

void report_error_at(struct parser *parser, uint32_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(parser, true, line, format, arguments);
    va_end(arguments);
}

void report_warning_at(struct parser *parser, uint32_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(parser, false, line, format, arguments);
    va_end(arguments);
}

/* An insertion sort: there are few, and those of one line keep their order. */
void problems_finish(struct parser *parser, struct manifest *out)
{
    struct manifest_problem *sorted =
        PARSER_NEW(parser, struct manifest_problem, parser->problems.count);
    for (size_t i = 0; sorted && i < parser->problems.count; i++) {
        size_t place = i;
        for (; place && sorted[place - 1].line > parser->problems.items[i].line; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = parser->problems.items[i];
    }
    out->problems = sorted;
    out->problem_count = parser->problems.count;
    out->error_count = parser->error_count;
}

const char *did_you_mean(struct parser *parser, const struct suggestion *suggestion)
{
    return suggestion->best ? scratch_printf(parser, " (did you mean \"%s\"?)", suggestion->best)
                            : "";
}

const char *describe(struct parser *parser, const xmlNode *node)
{
    static const struct {
        const char *element, *noun, *attributes[3];
    } nouns[] = {
        {"event", "event", {"symbol", "name", "value"}},
        {"template", "template", {"tid"}},
        {"data", "field", {"name"}},
        {"map", "map entry", {"value"}},
        {"string", "string", {"id"}},
        {NULL, NULL, {"name"}},
    };
    size_t row = 0;
    while (nouns[row].element && !node_is(node, nouns[row].element))
        row++;
    const char *noun = nouns[row].noun ? nouns[row].noun : (const char *)node->name;
    for (size_t i = 0; i < COUNT_OF(nouns->attributes) && nouns[row].attributes[i]; i++) {
        const char *name = attribute_raw(node, nouns[row].attributes[i]);
        if (name && *name)
            return scratch_printf(parser, "%.80s \"%.200s\"", noun, name);
    }
    return scratch_printf(parser, "<%.80s>", (const char *)node->name);
}
