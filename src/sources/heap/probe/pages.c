/* Lists existing pages by the ioctl PAGEMAP_SCAN, or else from the words of /proc/PID/pagemap. */
#include "sources/heap/probe/pages.h"

#include "base/macros.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The kernel's interface, which older headers lack. */
struct page_query {
    uint64_t size, flags, start, end, walk_end, runs, run_count, most_pages;
    uint64_t inverted, all_of, any_of, returned;
};

struct found_run {
    uint64_t start, end, categories;
};

#define QUERY_PAGES _IOWR('f', 16, struct page_query)

enum {
    IS_FILE = 1 << 2,
    IS_PRESENT = 1 << 3,
    IS_SWAPPED = 1 << 4,
    IS_ZERO_PAGE = 1 << 5,
    ENTRY_BATCH = 4096,
};

#define ENTRY_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)
#define ENTRY_FILE (UINT64_C(1) << 61)

static void add_run(struct page_runs *out, struct range run, struct range within)
{
    out->items[out->count++] =
        (struct range){MAX(run.start, within.start), MIN(run.end, within.end)};
}

static bool query(int pagemap, struct range *left, bool only_written, struct page_runs *out)
{
    uint64_t page = (uint64_t)getpagesize(), unwanted = IS_ZERO_PAGE | (only_written ? IS_FILE : 0);
    struct found_run runs[PAGE_RUNS];
    struct page_query request = {.size = sizeof request,
                                 .start = left->start - left->start % page,
                                 .end = left->end + -left->end % page,
                                 .runs = (uintptr_t)runs,
                                 .run_count = PAGE_RUNS,
                                 .inverted = unwanted,
                                 .all_of = unwanted,
                                 .any_of = IS_PRESENT | IS_SWAPPED};
    int count = ioctl(pagemap, QUERY_PAGES, &request);
    if (count < 0)
        return false;
    for (int i = 0; i < count; i++)
        add_run(out, (struct range){runs[i].start, runs[i].end}, *left);
    left->start = count == PAGE_RUNS ? out->items[count - 1].end : left->end;
    return true;
}

static void read_entries(int pagemap, struct range *left, bool only_written, struct page_runs *out)
{
    uint64_t entries[ENTRY_BATCH], page = (uint64_t)getpagesize(), first = left->start / page;
    size_t count = MIN((left->end - 1) / page + 1 - first, ENTRY_BATCH), i = 0;
    uint64_t unwanted = only_written ? ENTRY_FILE : 0;
    if (pread(pagemap, entries, count * sizeof *entries, (off_t)(first * sizeof *entries)) !=
        (ssize_t)(count * sizeof *entries)) {
        memset(entries, 0xff, sizeof entries);
        unwanted = 0;
    }
    for (; i < count && out->count < PAGE_RUNS; i++) {
        size_t start = i;
        while (i < count && (entries[i] & ENTRY_PRESENT_OR_SWAPPED) && !(entries[i] & unwanted))
            i++;
        if (start < i)
            add_run(out, (struct range){(first + start) * page, (first + i) * page}, *left);
    }
    left->start = MIN((first + MIN(i, count)) * page, left->end);
}

void pages_next(int pagemap, struct range *left, bool only_written, struct page_runs *out)
{
    out->count = 0;
    if (!query(pagemap, left, only_written, out))
        read_entries(pagemap, left, only_written, out);
}

bool pages_are_found_quickly(int pagemap)
{
    return ioctl(pagemap, QUERY_PAGES, &(struct page_query){.size = sizeof(struct page_query)}) >=
           0;
}
