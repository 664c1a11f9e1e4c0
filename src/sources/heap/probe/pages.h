/* Asks the kernel which pages of another process exist, so that a scan reads and makes no others.
 */
#pragma once

#include "base/ranges.h"

enum {
    PAGE_RUNS = 256
};

struct page_runs {
    struct range items[PAGE_RUNS];
    size_t count;
};

/*
 * Lists the next existing parts of `left`, which may be none, and moves its start past them.
 * `only_written` leaves out pages that are as their file has them. `pagemap` may be -1.
 */
void pages_next(int pagemap, struct range *left, bool only_written, struct page_runs *out);

/* Whether the time that pages_next takes depends only on the pages that exist: from Linux 6.7. */
bool pages_are_found_quickly(int pagemap);
