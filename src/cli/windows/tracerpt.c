/* pikes tracerpt: the Windows tool's flags, turned into "pikes dump" and "pikes info". */
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/windows/windows_flags.h"

#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    FILES,
    SESSION,
    IMPORT,
    FORMATS,
    OUTPUT,
    FORMAT,
    SUMMARY,
    YES,
    ALWAYS_SO,
    FLAG_COUNT
};

static const struct windows_flag flags[] = {
    {"l", FILES, 1, UINT_MAX},
    {"rt", SESSION, 1, 1},
    {"import", IMPORT, 1, UINT_MAX},
    {"tp", FORMATS, 1, 1},
    {"pdb", FORMATS, 1, 1},
    {"o", OUTPUT, 0, 1},
    {"of", FORMAT, 1, 1},
    {"summary", SUMMARY, 0, 1},
    {"y", YES},
    /* Events that do not fit their schema are always shown, and times are always UTC. */
    {"lr", ALWAYS_SO},
    {"gmt", ALWAYS_SO},
    {NULL},
};

typedef ARRAY(const char *) word_list;

struct request {
    bool has[FLAG_COUNT];
    word_list values[FLAG_COUNT];
};

static void request_deinit(struct request *request)
{
    for (size_t i = 0; i < FLAG_COUNT; i++)
        ARRAY_DEINIT(&request->values[i]);
}

static const char *last_value(const struct request *request, int id, const char *fallback)
{
    const word_list *values = &request->values[id];
    return values->count ? values->items[values->count - 1] : fallback;
}

static pk_error *parse(const char *const *words, struct request *out)
{
    while (*words) {
        struct given_flag given;
        TRY(windows_flag_next(flags, &words, &given));
        int id = given.flag ? given.flag->id : FILES;
        out->has[id] = true;
        for (size_t i = 0; i < given.count; i++) {
            TRY(id == SESSION ? NULL : windows_path_check(given.values[i]));
            TRY_ALLOC(ARRAY_PUSH(&out->values[id], given.values[i]));
        }
    }
    if (out->has[FILES] == out->has[SESSION])
        return error_usage("give either trace files or -rt SESSION");
    if (out->has[SESSION] && (out->has[SUMMARY] || out->values[SESSION].count > 1))
        return error_usage("-rt reads one session, and -summary is not supported with it");
    return NULL;
}

static pk_error *choose_format(const struct request *request, const char **out)
{
    const char *extension = strrchr(last_value(request, OUTPUT, ""), '.');
    bool is_csv = extension && strcasecmp(extension, ".csv") == 0;
    const char *format = last_value(request, FORMAT, is_csv ? "csv" : "xml");
    *out = strcasecmp(format, "csv") == 0 ? "csv" : "xml";
    if (strcasecmp(format, *out) != 0)
        return error_usage("-of %s is not supported; the formats are XML and CSV", format);
    return NULL;
}

static pk_error *check_output(const struct request *request, const char *path)
{
    struct stat status;
    if (path && !request->has[YES] && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size)
        return error_new("%s exists; -y writes over it", path);
    return NULL;
}

static bool add_option(word_list *words, const char *name, const word_list *values)
{
    bool is_added = true;
    for (size_t i = 0; i < values->count; i++)
        is_added = is_added && ARRAY_PUSH(words, name) && ARRAY_PUSH(words, values->items[i]);
    return is_added;
}

static pk_error *write_file(const struct request *request, const struct command *command,
                            const char *format, const char *path, int *status)
{
    AUTO_ARRAY word_list words = {0};
    TRY_ALLOC(ARRAY_PUSH(&words, "--format") && ARRAY_PUSH(&words, format) &&
              ARRAY_PUSH(&words, "--report") && ARRAY_PUSH(&words, path) &&
              add_option(&words, "--manifest", &request->values[IMPORT]) &&
              add_option(&words, "--symbols", &request->values[FORMATS]) &&
              add_option(&words, "--session", &request->values[SESSION]));
    for (size_t i = 0; i < request->values[FILES].count; i++)
        TRY_ALLOC(ARRAY_PUSH(&words, request->values[FILES].items[i]));
    TRY_ALLOC(ARRAY_PUSH(&words, NULL));

    TRY(windows_run(command, words.items, status));
    if (strcmp(path, "-") != 0)
        console_note("wrote %s", path);
    return NULL;
}

static pk_error *run(char **words, int *status)
{
    CLEANUP(request_deinit) struct request request = {0};
    TRY(parse((const char *const *)words, &request));
    const char *format;
    TRY(choose_format(&request, &format));

    bool wants_dump = request.has[OUTPUT] || request.has[FORMAT] || !request.has[SUMMARY];
    bool wants_summary = request.has[SUMMARY] || (!request.has[OUTPUT] && request.has[FILES]);
    const char *usual = *format == 'c' ? "dumpfile.csv" : "dumpfile.xml";
    const char *dump = wants_dump ? last_value(&request, OUTPUT, usual) : NULL;
    const char *summary = wants_summary ? last_value(&request, SUMMARY, "summary.txt") : NULL;
    if (dump && summary && strcmp(dump, summary) == 0 && strcmp(dump, "-") != 0)
        return error_usage("-o and -summary both name %s", dump);
    TRY(check_output(&request, dump));
    TRY(check_output(&request, summary));
    if (dump)
        TRY(write_file(&request, &command_dump, format, dump, status));
    return summary ? write_file(&request, &command_info, "text", summary, status) : NULL;
}

const struct command command_tracerpt = {
    .name = "tracerpt",
    .summary = "Turn traces into XML or CSV, with the Windows tool's flags.",
    .operands = "[-l] FILE... | -rt SESSION [FLAGS]",
    .details = "  -o [FILE]           the events; dumpfile.xml or dumpfile.csv if not named\n"
               "  -of XML|CSV         their format\n"
               "  -summary [FILE]     counts and losses; summary.txt if not named\n"
               "  -import MANIFEST... schemas for events whose trace has none\n"
               "  -tp PATH, -pdb PATH folders of WPP's .tmf files, or a symbol path for PDB files\n"
               "  -y                  write over existing files\n"
               "  -lr, -gmt           always on: every event is shown, and times are UTC\n\n"
               "With neither -o nor -summary it writes both.\n",
    .run_raw = run,
};
