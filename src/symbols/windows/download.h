/* Fetches a file over HTTP or HTTPS. libcurl is loaded for it, so nothing else needs that. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* A zeroed one is ready to use. It keeps its connections open between files. */
struct downloader {
    struct curl *curl;
};

void downloader_deinit(struct downloader *downloader);

enum answer {
    ANSWER_FOUND,
    ANSWER_ABSENT,
    ANSWER_REFUSED,
    ANSWER_FAILED,      /* these two come with an error; the next file may do better */
    ANSWER_UNREACHABLE, /* or it may not */
};

/* Writes the body to `fd`, which is an empty file. What may be a passing failure is tried again. */
pk_error *download(struct downloader *downloader, const char *url, int fd, enum answer *out);
