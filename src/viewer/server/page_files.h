/* The files of src/viewer/page and src/sources/NAME/page, which cmake/EmbedPage.cmake builds into
 * the tool. */
#pragma once

#include <stddef.h>

#define PAGE_FOLDER "viewer/page/"

struct page_file {
    const char *name; /* its path under src, which is also its address; NULL ends the list */
    const char *data;
    size_t size;
};

extern const struct page_file page_files[];
