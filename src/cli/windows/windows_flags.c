/* Tells flags from operands, which on Linux may start with a slash too. */
#include "cli/windows/windows_flags.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* "/ets" is a flag; "/tmp/a", "/a.etl" and a "/traces" that exists are paths. */
static bool is_flag(const char *word)
{
    if (*word == '/')
        return !strpbrk(word + 1, "/.") && access(word, F_OK) != 0;
    return *word == '-' && word[1];
}

static const struct windows_flag *find_flag(const struct windows_flag *flag, const char *name)
{
    while (flag->name && strcasecmp(flag->name, name) != 0)
        flag++;
    return flag->name ? flag : NULL;
}

pk_error *windows_flag_next(const struct windows_flag *flags, const char *const **words,
                            struct given_flag *out)
{
    const char *word = *(*words)++;
    if (!is_flag(word)) {
        *out = (struct given_flag){.values = *words - 1, .count = 1};
        return NULL;
    }
    bool is_negated = word[1] == '-';
    const struct windows_flag *flag = find_flag(flags, word + 1 + is_negated);
    if (!flag || (is_negated && !flag->negation))
        return error_usage("the flag %s is not supported", word);

    *out = (struct given_flag){flag, is_negated, *words};
    if (is_negated && flag->negation == NEGATED_BARE)
        return NULL;
    for (; out->count < flag->most && **words && !is_flag(**words); ++*words)
        out->count++;
    /* A file to be made in the root folder looks like a flag. */
    if (!out->count && flag->least && **words && ***words == '/' && !find_flag(flags, **words + 1))
        out->count++, ++*words;
    if (out->count < flag->least)
        return error_usage("%s needs %s", word, flag->least == 1 ? "a value" : "two values");
    return NULL;
}

pk_error *windows_path_check(const char *path)
{
    if (isalpha((unsigned char)path[0]) && path[1] == ':')
        return error_usage("%s names a Windows drive; give a path on this system", path);
    return NULL;
}

pk_error *windows_run(const struct command *command, const char *const *words, int *status)
{
    CLEANUP(arguments_deinit) struct arguments arguments = {0};
    TRY(arguments_parse(command, (char **)words, &arguments, &(bool){false}));
    return command->run(&arguments, status);
}
