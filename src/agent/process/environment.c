/*
 * An entry that is in the way keeps its place, behind the prefix SET_ASIDE. Ours follow all that
 * were given, and the very last says how many they are. So the new program undoes it in place.
 */
#include "agent/process/environment.h"

#include "agent/agent.h"
#include "agent/patch/detour.h"
#include "agent/process/process_log.h"
#include "wire/registry.h"

#include <elf.h>
#include <string.h>

#define SET_ASIDE "PIKES_GIVEN="
#define ADDED "PIKES_ADDED="
#define PRELOAD "LD_PRELOAD"
#define ASAN "ASAN_OPTIONS"

enum {
    /* Beside the settings: LD_PRELOAD, ASAN_OPTIONS, two of ADDED and the NULL, and their text. */
    OWN_ENTRIES = 5,
    OWN_TEXT_SIZE = 128,
};

static const char *library(void)
{
    return pk_process_settings();
}

static const char *next_setting(const char *setting)
{
    return setting + strlen(setting) + 1;
}

static const char *first_setting(void)
{
    return next_setting(library());
}

/* The entry's value, or NULL if it has another name. `name` may go on with "=value". */
static const char *value_in(const char *entry, const char *name)
{
    for (; *name && *name != '=' && *entry == *name; name++)
        entry++;
    return *entry == '=' && (!*name || *name == '=') ? entry + 1 : NULL;
}

const char *pk_environment_find(char *const *given, const char *name)
{
    const char *value = NULL;
    for (; given && *given && !value; given++)
        value = value_in(*given, name);
    return value;
}

/* Unlike getenv, the loader goes by the last. */
static const char *preloads_in(char *const *given)
{
    const char *list = "";
    for (; given && *given; given++)
        list = value_in(*given, PRELOAD) ?: list;
    return list;
}

static bool has_library_first(char *const *given)
{
    const char *list = preloads_in(given);
    size_t length = strcspn(list, " :");
    return length == strlen(library()) && memcmp(list, library(), length) == 0;
}

bool pk_environment_has_library(char *const *given)
{
    return strstr(preloads_in(given), library()) != NULL;
}

static bool has_asan_option(char *const *given)
{
    return strstr(pk_environment_find(given, ASAN) ?: "", PK_ASAN_OPTION) != NULL;
}

static bool has_setting(char *const *given, const char *setting)
{
    const char *value = pk_environment_find(given, setting), *wanted = value_in(setting, setting);
    if (!value || !wanted)
        return value == wanted;
    /* A pikes that only records puts its own session before ours. */
    if (value_in(setting, PK_SESSION_VARIABLE))
        return strstr(value, wanted) != NULL;
    /* Another library's variable is the program's to choose. */
    return strncmp(setting, "PIKES_", strlen("PIKES_")) != 0 || strcmp(value, wanted) == 0;
}

bool pk_environment_is_complete(char *const *given)
{
    for (const char *setting = first_setting(); *setting; setting = next_setting(setting)) {
        if (!has_setting(given, setting))
            return false;
    }
    return has_library_first(given) && has_asan_option(given);
}

static size_t count_entries(char *const *given)
{
    size_t count = 0;
    while (given && given[count])
        count++;
    return count;
}

static size_t most_entries(char *const *given)
{
    size_t count = count_entries(given) + OWN_ENTRIES;
    for (const char *setting = first_setting(); *setting; setting = next_setting(setting))
        count++;
    return count;
}

static bool may_be_changed(const char *entry)
{
    for (const char *setting = first_setting(); *setting; setting = next_setting(setting)) {
        if (value_in(entry, setting))
            return true;
    }
    return value_in(entry, PRELOAD) || value_in(entry, ASAN);
}

size_t pk_environment_room(char *const *given)
{
    size_t size = most_entries(given) * sizeof(char *) + strlen(library()) + OWN_TEXT_SIZE;
    for (; given && *given; given++)
        size += may_be_changed(*given) ? 2 * strlen(*given) + sizeof SET_ASIDE : 0;
    return size;
}

struct draft {
    char **entries;
    size_t given_count;
    size_t count;
    char *text; /* the free room */
};

static struct draft copy_of(char *const *given, void *memory)
{
    size_t count = count_entries(given);
    if (count)
        memcpy(memory, given, count * sizeof *given);
    return (struct draft){memory, count, count, (char *)((char **)memory + most_entries(given))};
}

/* Returns the entry that has been written at `text` and ends at this NUL. */
static char *take_text(struct draft *draft, char *end)
{
    char *entry = draft->text;
    draft->text = end + 1;
    return entry;
}

static void set_aside(struct draft *draft, const char *name)
{
    for (char **entry = draft->entries; entry < draft->entries + draft->given_count; entry++) {
        if (value_in(*entry, name))
            *entry = take_text(draft, stpcpy(stpcpy(draft->text, SET_ASIDE), *entry));
    }
}

static void add(struct draft *draft, const char *entry)
{
    draft->entries[draft->count++] = (char *)entry;
}

char **pk_environment_complete(char *const *given, void *memory)
{
    struct draft draft = copy_of(given, memory);
    for (const char *setting = first_setting(); *setting; setting = next_setting(setting)) {
        if (has_setting(given, setting))
            continue;
        set_aside(&draft, setting);
        if (strchr(setting, '='))
            add(&draft, setting);
    }
    if (!has_library_first(given)) {
        set_aside(&draft, PRELOAD);
        char *end = stpcpy(stpcpy(draft.text, PRELOAD "="), library());
        add(&draft, take_text(&draft, pk_copy_other_preloads(end, preloads_in(given))));
    }
    if (!has_asan_option(given)) {
        set_aside(&draft, ASAN);
        char *end = stpcpy(draft.text, ASAN "=" PK_ASAN_OPTION ":");
        add(&draft, take_text(&draft, stpcpy(end, pk_environment_find(given, ASAN) ?: "")));
    }
    /* An even number, for the sake of remove_added. */
    if ((draft.count - draft.given_count) % 2 == 0)
        add(&draft, ADDED);
    size_t added = draft.count - draft.given_count + 1;
    char digits[] = {(char)('0' + added / 10), (char)('0' + added % 10), 0};
    add(&draft, take_text(&draft, stpcpy(stpcpy(draft.text, ADDED), digits)));
    add(&draft, NULL);
    return draft.entries;
}

char **pk_environment_without_library(char *const *given, void *memory)
{
    struct draft draft = copy_of(given, memory);
    draft.count = 0;
    for (size_t i = 0; i < draft.given_count; i++) {
        const char *list = value_in(given[i], PRELOAD);
        if (!list || !strstr(list, library())) {
            add(&draft, given[i]);
            continue;
        }
        char *name_end = stpcpy(draft.text, PRELOAD), *end = pk_copy_other_preloads(name_end, list);
        *name_end = '=';
        if (end > name_end)
            add(&draft, take_text(&draft, end));
    }
    add(&draft, NULL);
    return draft.entries;
}

/* ---- In the new program ---- */

static char *(*libc_getenv)(const char *name);

/* Agents, a program's own libpikes and GLib ask for their variables after these have gone. */
static char *hook_getenv(const char *name)
{
    char *value = libc_getenv(name);
    if (value && !pk_busy)
        return value;
    for (const char *setting = first_setting(); *setting; setting = next_setting(setting)) {
        const char *wanted = value_in(setting, name);
        if (wanted)
            return (char *)wanted;
    }
    return value;
}

/* Some runtimes look for the auxiliary vector right after the NULL, so the gap becomes part of it.
 */
static void remove_added(char **first, size_t count)
{
    first[0] = NULL;
    for (size_t i = 1; i <= count; i++)
        first[i] = (char *)(uintptr_t)(i % 2 ? AT_IGNORE : 0);
}

void pk_environment_restore(void)
{
    /* Go starts programs without libc, so only its environment leads to them. */
    if (pk_module_exports(pk_first_module(), "_cgo_topofstack"))
        return;
    size_t count = count_entries(environ);
    const char *digits = count ? value_in(environ[count - 1], ADDED) : NULL;
    if (!digits || strlen(digits) != 2)
        return;
    size_t added = (size_t)(digits[0] - '0') * 10 + (size_t)(digits[1] - '0');
    if (added > count)
        return;
    remove_added(environ + count - added, added);
    for (char **entry = environ; *entry; entry++)
        *entry = (char *)value_in(*entry, SET_ASIDE) ?: *entry;
    struct pk_detour detour = {"getenv", (void *)hook_getenv, (void **)&libc_getenv};
    const char *obstacle = library() ? pk_detours_install(pk_libc(), &detour, 1) : NULL;
    if (obstacle)
        pk_detour_tell_failure("", pk_libc(), obstacle);
}
