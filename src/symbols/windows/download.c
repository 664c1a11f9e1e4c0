/* The numbers here are those of libcurl's ABI, which has not changed since 2006. */
#include "symbols/windows/download.h"

#include "base/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define LARGEST_FILE (UINT64_C(8) << 30)

enum {
    OPTION_DATA = 10001,
    OPTION_URL = 10002,
    OPTION_USER_AGENT = 10018,
    OPTION_ENCODINGS = 10102,
    OPTION_WRITER = 20011,
    INFO_STATUS = 0x200002,
    HTTP_AND_HTTPS = 3,
    PATIENCE_SECONDS = 30,
    ATTEMPTS = 3,
    FIRST_PAUSE_MS = 100, /* each further one is four times as long */
};

/* Of a connection that was made and then broke. */
enum {
    CODE_PARTIAL_FILE = 18,
    CODE_HTTP2_STREAM = 92,
    CODE_GOT_NOTHING = 52,
    CODE_SEND = 55,
    CODE_RECEIVE = 56,
};

static const struct {
    int option;
    long value;
} settings[] = {
    {19, 1},                /* a transfer of under a byte a second */
    {20, PATIENCE_SECONDS}, /* for this long has stalled */
    {45, 1},                /* the body of an error is not wanted */
    {52, 1},                /* follow redirections, */
    {68, 10},               /* this many */
    {78, PATIENCE_SECONDS}, /* to connect */
    {99, 1},                /* use no signals */
    {181, HTTP_AND_HTTPS},  /* at first, */
    {182, HTTP_AND_HTTPS},  /* and after a redirection */
};

struct curl {
    void *handle;
    int (*set)(void *handle, int option, ...);
    int (*get)(void *handle, int what, ...);
    int (*perform)(void *handle);
    void (*cleanup)(void *handle);
    const char *(*describe)(int code);
};

struct transfer {
    int fd;
    uint64_t size;
    pk_error *error;
};

static size_t receive(const char *data, size_t item_size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t size = item_size * count;
    if (!transfer->error)
        transfer->error = (transfer->size += size) > LARGEST_FILE
                              ? error_new("it is over 8 GB, which is the limit")
                              : file_write_all(transfer->fd, "the cache", bytes_of(data, size));
    return transfer->error ? 0 : size;
}

/* The library stays loaded, because its TLS library cannot be unloaded. */
static pk_error *load(struct curl *curl)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    library = library ? library : dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    if (!library)
        return error_new("downloading needs libcurl.so.4, which is not installed");
    void *(*create)(void) = dlsym(library, "curl_easy_init");
    curl->set = dlsym(library, "curl_easy_setopt");
    curl->get = dlsym(library, "curl_easy_getinfo");
    curl->perform = dlsym(library, "curl_easy_perform");
    curl->cleanup = dlsym(library, "curl_easy_cleanup");
    curl->describe = dlsym(library, "curl_easy_strerror");
    if (!create || !curl->set || !curl->get || !curl->perform || !curl->cleanup ||
        !curl->describe || !(curl->handle = create()))
        return error_new("libcurl could not be started");
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        curl->set(curl->handle, settings[i].option, settings[i].value);
    curl->set(curl->handle, OPTION_USER_AGENT, "Microsoft-Symbol-Server/10.0 pikes/" PIKES_VERSION);
    curl->set(curl->handle, OPTION_ENCODINGS, "");
    curl->set(curl->handle, OPTION_WRITER, receive);
    return NULL;
}

void downloader_deinit(struct downloader *downloader)
{
    if (downloader->curl && downloader->curl->handle)
        downloader->curl->cleanup(downloader->curl->handle);
    free(downloader->curl);
}

static pk_error *attempt(struct curl *curl, const char *url, int fd, enum answer *out)
{
    *out = ANSWER_UNREACHABLE;
    if (ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET))
        return error_errno(errno, "the cache");
    struct transfer transfer = {fd};
    long status = 0;
    curl->set(curl->handle, OPTION_URL, url);
    curl->set(curl->handle, OPTION_DATA, &transfer);
    int code = curl->perform(curl->handle);
    curl->get(curl->handle, INFO_STATUS, &status);
    TRY(transfer.error);
    if (status == 404 || status == 410 || status == 401 || status == 403) {
        *out = status >= 404 ? ANSWER_ABSENT : ANSWER_REFUSED;
        return NULL;
    }
    if (status >= 400 || code == CODE_PARTIAL_FILE || code == CODE_HTTP2_STREAM ||
        code == CODE_GOT_NOTHING || code == CODE_SEND || code == CODE_RECEIVE)
        *out = ANSWER_FAILED;
    if (status >= 400)
        return error_new("the server answered with status %ld", status);
    if (code)
        return error_new("%s", curl->describe(code));
    *out = ANSWER_FOUND;
    return NULL;
}

pk_error *download(struct downloader *downloader, const char *url, int fd, enum answer *out)
{
    *out = ANSWER_UNREACHABLE;
    TRY_ALLOC(downloader->curl || (downloader->curl = calloc(1, sizeof *downloader->curl)));
    struct curl *curl = downloader->curl;
    if (!curl->handle)
        TRY(load(curl));
    for (int made = 1, pause = FIRST_PAUSE_MS;; made++, pause *= 4) {
        pk_error *error = attempt(curl, url, fd, out);
        if (*out != ANSWER_FAILED || made == ATTEMPTS)
            return error;
        error_destroy(error);
        poll(NULL, 0, pause);
    }
}
