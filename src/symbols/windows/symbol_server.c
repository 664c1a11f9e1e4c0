/* Only a file that is whole and right enters the cache. */
#include "symbols/windows/symbol_server.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/windows/cabinet.h"
#include "symbols/windows/store_files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    MOST_FAILURES = 3, /* files in a row, after which a server is taken to be down */
};

struct request {
    struct symbol_path *path;
    struct symbol_source *server;
    const char *name;
    struct symbol_query *query;
    enum answer answer; /* the last */
    bool was_refused;
};

/* A file in the cache's folder, which is removed unless it has been moved. */
struct temporary {
    char *path;
    int fd;
};

static void temporary_deinit(struct temporary *file)
{
    if (file->path)
        unlink(file->path);
    close_descriptor(&file->fd);
}

#define AUTO_TEMPORARY(name) CLEANUP(temporary_deinit) struct temporary name = {NULL, -1}

static pk_error *temporary_init(struct temporary *file, const struct request *request)
{
    const char *cache = request->server->cache;
    char *path = arena_printf(&request->path->arena, "%s/download-XXXXXX", cache);
    TRY_ALLOC(path);
    TRY(file_make_folders(cache, 0777));
    if ((file->fd = mkostemp(path, O_CLOEXEC)) < 0)
        return error_errno(errno, "%s", cache);
    file->path = path;
    return NULL;
}

static void append_url_part(struct buffer *url, const char *part)
{
    buffer_append_byte(url, '/');
    for (; *part; part++) {
        unsigned char byte = (unsigned char)*part;
        if ((byte < 0x80 && isalnum(byte)) || strchr("-._~", byte))
            buffer_append_byte(url, byte);
        else
            buffer_printf(url, "%%%02X", byte);
    }
}

static pk_error *make_url(const struct request *request, const char *last, const char **out)
{
    AUTO_BUFFER struct buffer url = {0};
    buffer_append_string(&url, request->server->place);
    append_url_part(&url, request->name);
    append_url_part(&url, request->query->key);
    append_url_part(&url, last);
    TRY_ALLOC(*out = arena_strdup(&request->path->arena, buffer_string(&url)));
    return buffer_check(&url);
}

static pk_error *fetch(struct request *request, const char *url, struct temporary *file)
{
    request->answer = ANSWER_UNREACHABLE;
    TRY(temporary_init(file, request));
    TRY(download(&request->path->downloader, url, file->fd, &request->answer));
    request->was_refused |= request->answer == ANSWER_REFUSED;
    return NULL;
}

static pk_error *offer(const struct request *request, struct temporary *file, const char *url)
{
    struct symbol_query *query = request->query;
    TRY(query->consider(query, file->path, url));
    if (!query->is_found)
        return NULL;
    struct arena *arena = &request->path->arena;
    const char *folder =
        arena_printf(arena, "%s/%s/%s", request->server->cache, request->name, query->key);
    const char *kept = folder ? arena_printf(arena, "%s/%s", folder, request->name) : NULL;
    TRY_ALLOC(kept);
    TRY(file_make_folders(folder, 0777));
    if (chmod(file->path, 0644) || rename(file->path, kept))
        return error_errno(errno, "%s", kept);
    file->path = NULL;
    return NULL;
}

static pk_error *ask_for_file(struct request *request, const char *url)
{
    AUTO_TEMPORARY(file);
    TRY(fetch(request, url, &file));
    if (request->answer != ANSWER_FOUND)
        return NULL;
    if (!store_is_compressed(url))
        return offer(request, &file, url);
    AUTO_TEMPORARY(expanded);
    TRY(temporary_init(&expanded, request));
    pk_error *error = cabinet_expand(file.path, url, expanded.path);
    return error ? error_tolerate(error, &request->path->warnings, "it is not used")
                 : offer(request, &expanded, url);
}

/* With the same scheme, host and port. */
static bool is_on_server(const char *server, const char *url)
{
    const char *host = strstr(server, "//") + 2;
    size_t length = (size_t)(host - server) + strcspn(host, "/");
    return !strncasecmp(server, url, length) && url[length] == '/';
}

/* The user named this server, and no file or other host that it may point to. */
static pk_error *ask_for_pointer(struct request *request, const char *url)
{
    AUTO_TEMPORARY(file);
    TRY(fetch(request, url, &file));
    if (request->answer != ANSWER_FOUND)
        return NULL;
    struct symbol_path *path = request->path;
    const char *target;
    pk_error *error = store_read_pointer(file.path, url, &path->arena, &target);
    if (!error && is_on_server(request->server->place, target))
        return ask_for_file(request, target);
    if (!error)
        error = error_new("%s: it points to %s, which is not on that server", url, target);
    return error_tolerate(error, &path->warnings, "get the file, and give it with --symbols");
}

static pk_error *ask(struct request *request)
{
    const char *url, *compressed = store_compressed_name(request->name, &request->path->arena);
    TRY_ALLOC(compressed);
    TRY(make_url(request, request->name, &url));
    TRY(ask_for_file(request, url));
    if (request->answer == ANSWER_FOUND)
        return NULL;
    TRY(make_url(request, compressed, &url));
    TRY(ask_for_file(request, url));
    if (request->answer == ANSWER_FOUND)
        return NULL;
    TRY(make_url(request, STORE_POINTER, &url));
    return ask_for_pointer(request, url);
}

pk_error *symbol_server_search(struct symbol_path *path, struct symbol_source *server,
                               const char *name, struct symbol_query *query)
{
    if (server->failures >= MOST_FAILURES)
        return NULL;
    struct request request = {path, server, name, query};
    pk_error *error = ask(&request);
    if (error && error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    server->failures = !error                                 ? 0
                       : request.answer == ANSWER_UNREACHABLE ? MOST_FAILURES
                                                              : server->failures + 1;
    if (error)
        warning_send(&path->warnings, "%s: %s: %s%s", server->place, name, error->message,
                     server->failures < MOST_FAILURES ? "" : "; this server is not asked again");
    error_destroy(error);
    /* Once, because a store in a cloud bucket refuses whatever it does not have. */
    if (request.was_refused && !query->is_found && !server->has_refused) {
        warning_send(&path->warnings,
                     "%s: %s: the server refused access (status 401 or 403), so it may have this "
                     "file and others; check the URL and its credentials",
                     server->place, name);
        server->has_refused = true;
    }
    return NULL;
}
