/* The files of src/viewer/page, which cmake/EmbedPage.cmake builds into the tool. */
#pragma once

#include <stddef.h>

struct page_file {
    const char *name; /* "main.js"; NULL ends the list */
    const char *data;
    size_t size;
};

extern const struct page_file page_files[];
