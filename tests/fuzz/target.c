/* Takes an input down the paths of "pikes dump" and "pikes info". */
#include "target.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "output/overview.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    MOST_PRINTED = 2000
};

struct printer *fuzz_printer(size_t choice)
{
    static const char *const formats[] = {"text", "jsonl", "csv", "xml"};
    static int nowhere = -1;
    if (nowhere < 0)
        nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    struct printer *printer = NULL;
    REQUIRE(!printer_create(
        &(struct printer_options){formats[choice % COUNT_OF(formats)], nowhere, "nowhere"},
        &printer));
    return printer;
}

static pk_error *read_all(struct reader *reader, size_t choice)
{
    CLEANUP(printer_destroy) struct printer *printer = fuzz_printer(choice);
    CLEANUP(event_counter_deinit) struct event_counter counter = {0};
    int64_t last = INT64_MIN;
    for (size_t count = 0;; count++) {
        const struct event *event;
        TRY(reader_next(reader, &event));
        if (!event)
            break;
        REQUIRE(event->time >= last || !event->windows || reader_totals(reader).damaged);
        last = event->time;
        TRY(event_counter_add(&counter, event));
        if (count < MOST_PRINTED)
            TRY(printer_write(printer, event));
    }
    TRY(event_counter_finish(&counter));
    AUTO_BUFFER struct buffer out = {0};
    struct reader_totals totals = reader_totals(reader);
    struct overview overview = {reader, &counter, totals.start, totals.end};
    overview_append_text(&out, &overview);
    overview_append_json(&out, &overview);
    return printer_finish(printer);
}

const char *fuzz_file(struct bytes content)
{
    static int fd = -1;
    static char path[32];
    close_descriptor(&fd);
    fd = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(fd >= 0 && !file_write_all(fd, "input", content));
    /* Or a reader would wait to see whether it is still being written. */
    REQUIRE(futimens(fd, (struct timespec[2]){0}) == 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

void fuzz_read_trace(struct bytes content)
{
    const char *path = fuzz_file(content);
    struct reader *reader = NULL;
    pk_error *error = reader_create(&(struct reader_options){&path, 1}, &reader);
    if (!error)
        error = read_all(reader, content.size);
    REQUIRE(!error || error->kind != ERROR_KIND_NO_MEMORY);
    error_destroy(error);
    reader_destroy(reader);
}
