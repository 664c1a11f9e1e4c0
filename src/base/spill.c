/* Moves the tail to the file whenever it would grow past its limit. */
#include "base/spill.h"

#include "base/cleanup.h"
#include "base/file.h"

#include <sys/resource.h>

#define NAME "a temporary file"

enum {
    LARGEST_TAIL = 256 << 10
};

void spill_deinit(struct spill *spill)
{
    if (spill->written)
        close(spill->fd);
    buffer_deinit(&spill->tail);
    *spill = (struct spill){0};
}

static bool has_file(struct spill *spill)
{
    if (!spill->written && !spill->has_no_file) {
        pk_error *error = file_create_temporary(&spill->fd);
        spill->has_no_file = error != NULL;
        error_destroy(error);
    }
    return !spill->has_no_file;
}

/* Writing past the limit would end the process with SIGXFSZ. */
static bool may_grow_to(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

static bool write_out(const struct spill *spill, struct bytes more)
{
    if (!may_grow_to(spill_size(spill) + more.size))
        return false;
    pk_error *error = file_write_all(spill->fd, NAME, buffer_bytes(&spill->tail))
                          ?: file_write_all(spill->fd, NAME, more);
    bool is_written = !error;
    error_destroy(error);
    return is_written;
}

/* All of it comes back, since others need the room that the file has taken. */
static pk_error *return_to_memory(struct spill *spill)
{
    AUTO_BUFFER struct buffer all = {0};
    uint8_t *to = buffer_reserve(&all, spill_size(spill) + 1);
    TRY_ALLOC(to);
    TRY(spill_read(spill, 0, to, all.size = spill_size(spill)));
    close(spill->fd);
    struct buffer tail = spill->tail;
    *spill = (struct spill){.tail = all, .has_no_file = true};
    all = tail;
    return NULL;
}

pk_error *spill_append(struct spill *spill, struct bytes bytes)
{
    if (spill->tail.size + bytes.size > LARGEST_TAIL && has_file(spill)) {
        if (write_out(spill, bytes)) {
            spill->written += spill->tail.size + bytes.size;
            buffer_clear(&spill->tail);
            return NULL;
        }
        spill->has_no_file = true;
        TRY(return_to_memory(spill));
    }
    buffer_append(&spill->tail, bytes.data, bytes.size);
    return buffer_check(&spill->tail);
}

pk_error *spill_read(const struct spill *spill, uint64_t offset, void *to, size_t size)
{
    size_t in_file = offset < spill->written ? (size_t)MIN(spill->written - offset, size) : 0,
           got = 0;
    if (in_file)
        TRY(file_read_at(spill->fd, NAME, offset, to, in_file, &got));
    if (size > in_file)
        memcpy((uint8_t *)to + in_file, spill->tail.data + (offset + in_file - spill->written),
               size - in_file);
    return got == in_file ? NULL : error_new(NAME " was cut short while in use");
}
