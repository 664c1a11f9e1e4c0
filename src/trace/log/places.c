/* Walks DATA/logs/UID/CHANNEL by descriptors, since root walks folders that others control. */
#include "trace/log/places.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "wire/installed.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

struct entry_walk {
    const char *folder;
    pk_error *(*visit)(const struct log_place *place, void *context);
    void *context;
};

DIR *log_open_folder(int parent, const char *name)
{
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder)
        take_descriptor(&fd);
    return folder;
}

/* After a failure to open. */
static pk_error *unless_absent(const char *path)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? NULL
                                                                 : error_errno(errno, "%s", path);
}

static pk_error *visit_channel(const struct entry_walk *walk, DIR *parent, const char *parent_path,
                               const char *name)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s/%s", parent_path, name);
    const char *path = buffer_string(&text);
    TRY(buffer_check(&text));
    AUTO_FOLDER DIR *folder = log_open_folder(dirfd(parent), name);
    if (!folder)
        return unless_absent(path);
    return walk->visit(&(struct log_place){dirfd(folder), path, name}, walk->context);
}

static pk_error *visit_user(const struct entry_walk *walk, const char *logs, uid_t user)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s/%u", logs, user);
    const char *path = buffer_string(&text);
    TRY(buffer_check(&text));
    struct stat status;
    if (lstat(path, &status) != 0 || status.st_uid != user)
        return NULL;
    AUTO_FOLDER DIR *own = log_open_folder(AT_FDCWD, path);
    if (!own)
        return unless_absent(path);
    if (fstat(dirfd(own), &status) != 0 || status.st_uid != user)
        return NULL;
    if (walk->folder)
        return visit_channel(walk, own, path, walk->folder);
    for (const struct dirent *entry; (entry = readdir(own));) {
        if (entry->d_name[0] != '.' && strlen(entry->d_name) < PK_FOLDER_SIZE)
            TRY(visit_channel(walk, own, path, entry->d_name));
    }
    return NULL;
}

static pk_error *visit_users(const struct entry_walk *walk, const char *logs)
{
    AUTO_FOLDER DIR *users = opendir(logs);
    if (!users)
        return unless_absent(logs);
    for (const struct dirent *entry; (entry = readdir(users));) {
        uint64_t user;
        bool is_padded = entry->d_name[0] == '0' && entry->d_name[1];
        if (!is_padded && parse_unsigned(entry->d_name, &user) && user < LOG_ANY_USER)
            TRY(visit_user(walk, logs, (uid_t)user));
    }
    return NULL;
}

pk_error *log_places_visit(const char *folder, uid_t user,
                           pk_error *(*visit)(const struct log_place *place, void *context),
                           void *context)
{
    const struct entry_walk walk = {folder, visit, context};
    if (user == LOG_ANY_USER && geteuid() != 0)
        user = geteuid();
    for (enum pk_scope scope = 0; scope < PK_SCOPES; scope++) {
        char logs[PATH_MAX];
        if (!pk_data_directory(scope, logs))
            continue;
        stpcpy(logs + strlen(logs), "/" PK_LOGS_FOLDER);
        TRY(user == LOG_ANY_USER ? visit_users(&walk, logs) : visit_user(&walk, logs, user));
    }
    return NULL;
}
