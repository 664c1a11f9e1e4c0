/* pikes mc: the Message Compiler's command line, for manifests. */
#include "cli/commands/commands.h"
#include "cli/commands/manifest.h"
#include "cli/core/console.h"

#include <strings.h>
#include <unistd.h>

enum effect {
    NOTHING_TO_DO,
    HEADER_FOLDER,
    STEM,
    EXTENSION,
    PREFIX,
    REMOVED,
    NOT_NEEDED,
    UNSUPPORTED,
};

static const char no_resources[] = "the schema is in the header, so no resource files are written";
static const char any_encoding[] = "the manifest's encoding is detected";
static const char text_files[] = "it is for message text files";

/* Flags of one letter differ by case. */
static const struct flag {
    const char *name;
    bool has_value;
    enum effect effect;
    const char *reason;
} flags[] = {
    {"um", false, NOTHING_TO_DO},
    {"h", true, HEADER_FOLDER},
    {"z", true, STEM},
    {"e", true, EXTENSION},
    {"p", true, PREFIX},
    {"P", true, REMOVED},
    {"r", true, NOT_NEEDED, no_resources},
    {"x", true, NOT_NEEDED, no_resources},
    {"A", false, NOT_NEEDED, no_resources},
    {"U", false, NOT_NEEDED, no_resources},
    {"b", false, NOT_NEEDED, no_resources},
    {"n", false, NOT_NEEDED, no_resources},
    {"a", false, NOT_NEEDED, any_encoding},
    {"u", false, NOT_NEEDED, any_encoding},
    {"v", false, NOT_NEEDED, "every problem is always reported"},
    {"w", true, NOT_NEEDED, "the win: names are built in"},
    {"W", true, NOT_NEEDED, "the win: names are built in"},
    {"c", false, UNSUPPORTED, text_files},
    {"d", false, UNSUPPORTED, text_files},
    {"o", false, UNSUPPORTED, text_files},
    {"km", false, UNSUPPORTED, "it is for Windows drivers; use -um"},
    {"mof", false, UNSUPPORTED, "it is for Windows XP"},
    {"cs", true, UNSUPPORTED, "only C and C++ are generated"},
    {"css", true, UNSUPPORTED, "only C and C++ are generated"},
};

static bool is_flag(const char *word)
{
    return word[0] == '-' ||
           (word[0] == '/' && !strpbrk(word + 1, "/.") && access(word, F_OK) != 0);
}

static pk_error *take_flag(char ***words, const char *values[NOT_NEEDED])
{
    const char *word = *(*words)++;
    const struct flag *flag = flags, *end = flags + COUNT_OF(flags);
    while (flag < end && (flag->name[1] ? strcasecmp : strcmp)(flag->name, word + 1) != 0)
        flag++;
    if (flag == end)
        return error_usage("%s is not supported", word);
    if (flag->effect == UNSUPPORTED)
        return error_usage("%s is not supported: %s", word, flag->reason);
    if (flag->has_value && !**words)
        return error_usage("%s needs a value", word);
    const char *value = flag->has_value ? *(*words)++ : "";
    if (flag->effect == NOT_NEEDED)
        console_note("%s has no effect: %s", word, flag->reason);
    else
        values[flag->effect] = value;
    return NULL;
}

static pk_error *run(char **words, int *status)
{
    const char *values[NOT_NEEDED] = {[HEADER_FOLDER] = ""}, *manifest = NULL;
    while (*words) {
        if (is_flag(*words))
            TRY(take_flag(&words, values));
        else if (manifest)
            return error_usage("give one manifest, not both %s and %s", manifest, *words);
        else
            manifest = *words++;
    }
    if (!manifest)
        return error_usage("name a manifest, as in \"mc -um app.man\"");
    const char *dot = strrchr(manifest, '.');
    if (dot && strcasecmp(dot, ".mc") == 0)
        return error_new("%s: message text files are not supported, only manifests", manifest);
    const char *extension = values[EXTENSION];
    const struct compile_request request = {&manifest,
                                            1,
                                            values[HEADER_FOLDER],
                                            values[STEM],
                                            extension ? extension + (*extension == '.') : NULL,
                                            {values[PREFIX], values[REMOVED]}};
    return manifest_compile(&request, status);
}

const struct command command_mc = {
    .name = "mc",
    .summary = "Compile a manifest to a header, with the flags of Windows' mc.exe.",
    .operands = "[FLAGS] FILE",
    .details = "  -um        generate the EventWrite macros, which is always done\n"
               "  -h DIR     the folder for the header\n"
               "  -z NAME    its name, in place of the manifest's\n"
               "  -e EXT     its extension\n"
               "  -p PREFIX  also define each macro with this in place of EventWrite\n"
               "  -P PREFIX  and with this removed from the start of the event's symbol\n"
               "  -r DIR     accepted with a note, like the other flags for resource files\n",
    .run_raw = run,
};
