/* A collector's file holds its name and then logman's flags, each word ending in NUL. */
#include "cli/windows/logman.h"

#include "base/file.h"
#include "wire/installed.h"

#include <errno.h>

enum {
    COLLECTOR_FILE_MAX = 4 << 20
};

typedef ARRAY(const char *) word_list;

static pk_error *find_folder(struct buffer *path)
{
    char data[PATH_MAX];
    if (!pk_data_directory(PK_SCOPE_USER, data))
        return error_new("there is no folder to keep collectors in: set HOME or PIKES_DATA_DIR");
    buffer_printf(path, "%s/collectors", data);
    return buffer_check(path);
}

static pk_error *find_file(const char *name, struct buffer *path)
{
    char file[LINK_FILE_SIZE];
    TRY(link_file_name(name, file));
    TRY(find_folder(path));
    buffer_printf(path, "/%s", file);
    return buffer_check(path);
}

static pk_error *explain_absence(pk_error *error, const char *name)
{
    if (!error || error->errnum != ENOENT)
        return error;
    error_destroy(error);
    return error_with_errnum(
        error_new("there is no collector \"%s\"; add -ets for a session that was not saved", name),
        ENOENT);
}

static pk_error *apply_words(struct logman_plan *plan, const char *const *words)
{
    while (*words) {
        struct given_flag given;
        TRY(windows_flag_next(logman_flags, &words, &given));
        if (!given.flag || given.flag->id < LOGMAN_PROVIDER)
            return error_new("the file is damaged");
        TRY(logman_plan_apply(plan, &given));
    }
    return NULL;
}

pk_error *logman_collector_load(const char *name, struct logman_plan *plan)
{
    AUTO_BUFFER struct buffer path = {0};
    AUTO_BUFFER struct buffer file = {0};
    TRY(find_file(name, &path));
    TRY(explain_absence(file_read(buffer_string(&path), COLLECTOR_FILE_MAX, &file), name));
    AUTO_ARRAY word_list words = {0};
    const char *text = buffer_string(&file);
    TRY(buffer_check(&file));
    for (size_t at = strlen(text) + 1; at < file.size; at += strlen(text + at) + 1)
        TRY_ALLOC(ARRAY_PUSH(&words, text + at));
    TRY_ALLOC(ARRAY_PUSH(&words, NULL));
    return error_prefix(apply_words(plan, words.items), "%s", buffer_string(&path));
}

pk_error *logman_collector_save(const struct logman_plan *plan)
{
    AUTO_BUFFER struct buffer folder = {0};
    AUTO_BUFFER struct buffer path = {0};
    AUTO_BUFFER struct buffer file = {0};
    TRY(find_folder(&folder));
    TRY(find_file(plan->settings.name, &path));
    buffer_append(&file, plan->settings.name, strlen(plan->settings.name) + 1);
    buffer_append(&file, plan->words.data, plan->words.size);
    TRY(buffer_check(&file));
    TRY(file_make_folders(buffer_string(&folder), 0700));
    return file_replace(buffer_string(&path), buffer_bytes(&file));
}

pk_error *logman_collector_delete(const char *name)
{
    AUTO_BUFFER struct buffer path = {0};
    TRY(find_file(name, &path));
    if (unlink(buffer_string(&path)) != 0)
        return explain_absence(error_errno(errno, "%s", buffer_string(&path)), name);
    return NULL;
}

static pk_error *append_name(const char *folder, const char *entry, struct buffer *out)
{
    AUTO_BUFFER struct buffer path = {0};
    AUTO_BUFFER struct buffer file = {0};
    buffer_printf(&path, "%s/%s", folder, entry);
    TRY(file_read(buffer_string(&path), COLLECTOR_FILE_MAX, &file));
    buffer_printf(out, "%s%c", buffer_string(&file), 0);
    return buffer_check(out);
}

pk_error *logman_collector_list(struct buffer *out)
{
    AUTO_BUFFER struct buffer folder = {0};
    TRY(find_folder(&folder));
    AUTO_FOLDER DIR *entries = opendir(buffer_string(&folder));
    if (!entries)
        return errno == ENOENT ? NULL : error_errno(errno, "%s", buffer_string(&folder));
    pk_error *error = NULL;
    for (const struct dirent *entry; !error && (entry = readdir(entries));) {
        if (!strchr(entry->d_name, '.'))
            error = append_name(buffer_string(&folder), entry->d_name, out);
    }
    return error;
}
