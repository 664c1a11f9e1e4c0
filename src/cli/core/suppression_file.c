/* Appends to a suppression file under a lock, since the tests of a suite may run at once. */
#include "cli/core/suppression_file.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text_file.h"
#include "query/verdict/suppression_blocks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct suppression_file {
    int fd;
    struct buffer content;
    struct suppressions suppressions;
};

static void suppression_file_deinit(struct suppression_file *file)
{
    close_descriptor(&file->fd);
    buffer_deinit(&file->content);
    suppressions_deinit(&file->suppressions);
}

static pk_error *suppression_file_init(struct suppression_file *file, const char *path)
{
    struct stat status;
    *file = (struct suppression_file){
        .fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666)};
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return error_errno(errno, "%s", path);
    if (!S_ISREG(status.st_mode))
        return NULL;
    if (flock(file->fd, LOCK_EX) != 0)
        return error_errno(errno, "%s", path);
    TRY(file_read(path, MOST_SUPPRESSION_BYTES, &file->content));
    return suppressions_parse(&file->suppressions, buffer_bytes(&file->content), path);
}

pk_error *suppression_file_check(const char *path)
{
    CLEANUP(suppression_file_deinit) struct suppression_file file;
    return suppression_file_init(&file, path);
}

static pk_error *add_defect(struct buffer *out, struct suppressions *known,
                            const struct defect *defect, size_t *added)
{
    const struct suppression_target *target = &defect->target;
    if (!defect->rule || defect->is_doubtful || suppressions_match_block(known, target) ||
        suppressions_match(known, target->kind, target->stack))
        return NULL;
    AUTO_BUFFER struct buffer name = {0};
    defect_append_name(&name, defect, defect->place);
    size_t start = out->size;
    suppression_append_block(out, buffer_string(&name), target);
    TRY(buffer_check(&name) ?: buffer_check(out));
    ++*added;
    return suppressions_parse(known, bytes_of(out->data + start, out->size - start),
                              "a new suppression");
}

pk_error *suppression_file_extend(const char *path, const struct verdict *verdict, size_t *added)
{
    CLEANUP(suppression_file_deinit) struct suppression_file file;
    TRY(suppression_file_init(&file, path));
    AUTO_BUFFER struct buffer text = {0};
    /* The last line may have no end. */
    buffer_append(&text, "\n", file.content.size != 0);
    *added = 0;
    FOR_EACH_RUN(run, verdict) {
        for (size_t i = 0; i < run->row_count; i++)
            TRY(add_defect(&text, &file.suppressions, &run->rows[i], added));
    }
    if (!*added)
        return NULL;
    AUTO_BUFFER struct buffer wide = {0};
    const char *encoding = text_marked_encoding(buffer_bytes(&file.content));
    struct bytes rest = buffer_bytes(&text);
    int errnum = encoding ? text_convert(&rest, "UTF-8", encoding, &wide) : 0;
    TRY(errnum ? error_errno(errnum, "%s", path) : buffer_check(&wide));
    pk_error *error = file_write_all(file.fd, path, buffer_bytes(encoding ? &wide : &text));
    /* Half a block would make the whole file unreadable. */
    if (error && ftruncate(file.fd, (off_t)file.content.size) != 0)
        return error_prefix(error, "the last suppression may be incomplete");
    return error;
}
