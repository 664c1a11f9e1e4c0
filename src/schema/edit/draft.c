/* Loads, changes and saves a manifest under edit. */
#include "schema/edit/draft.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/linux.h"
#include "schema/edit/starter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    MOST_STEPS = 1000,
    MOST_HISTORY_BYTES = 128 << 20,
};

static struct bytes text_of(const struct draft *draft)
{
    return bytes_of(draft->outline.text, draft->outline.size);
}

static void swap_buffers(struct buffer *a, struct buffer *b)
{
    struct buffer kept = *a;
    *a = *b;
    *b = kept;
}

static void history_pop(struct draft_history *history)
{
    buffer_deinit(&history->steps.items[--history->steps.count].text);
}

static void history_clear(struct draft_history *history)
{
    while (history->steps.count)
        history_pop(history);
    ARRAY_DEINIT(&history->steps);
}

static struct draft_step *history_top(const struct draft_history *history)
{
    return &history->steps.items[history->steps.count - 1];
}

static pk_error *history_push(struct draft_history *history, struct bytes text, size_t item)
{
    size_t most = MIN(MOST_STEPS, MOST_HISTORY_BYTES / (text.size + 1) + 1);
    while (history->steps.count >= most) {
        struct draft_step *steps = history->steps.items;
        buffer_deinit(&steps[0].text);
        memmove(steps, steps + 1, --history->steps.count * sizeof *steps);
    }
    struct draft_step step = {.item = item};
    buffer_append(&step.text, text.data, text.size);
    if (!step.text.failed && ARRAY_PUSH(&history->steps, step))
        return NULL;
    buffer_deinit(&step.text);
    return error_no_memory();
}

static pk_error *read_text(struct draft *next, struct bytes text)
{
    pk_error *error = xml_outline_init(&next->outline, text);
    if (error) {
        pk_error *placed = error_new("%s:%s", next->path, error->message);
        return error_first(placed, error);
    }
    return review_init(&next->review, &next->outline, next->path);
}

/* Puts the present text on `history`, if there is one. An error leaves all as it was. */
static pk_error *take_text(struct draft *draft, struct bytes text, struct draft_history *history,
                           size_t item)
{
    CLEANUP(draft_deinit) struct draft next = {draft->path};
    TRY(read_text(&next, text));
    if (history)
        TRY(history_push(history, text_of(draft), item));
    struct draft old = *draft;
    draft->outline = next.outline;
    draft->review = next.review;
    next.outline = old.outline;
    next.review = old.review;
    draft->revision++;
    draft->run[0] = 0;
    return NULL;
}

static pk_error *read_file(const char *path, struct buffer *out, bool *exists)
{
    struct stat status;
    *exists = lstat(path, &status) == 0 || errno != ENOENT;
    if (*exists && stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_new("%s: only a regular file can be edited", path);
    return *exists ? file_read(path, SOURCE_MAX_SIZE, out) : NULL;
}

static pk_error *compose_starter(const char *path, struct buffer *out)
{
    AUTO_BUFFER struct buffer folder = {0};
    const char *base = basename(path);
    buffer_printf(&folder, "%.*s.", (int)(base - path), path);
    if (access(buffer_string(&folder), W_OK) != 0)
        return error_errno(errno, "%s cannot be created", path);
    struct bytes name;
    TRY(starter_read_name(base, &name));
    return starter_compose(name, out);
}

static pk_error *load(struct draft *draft, struct draft_history *history, size_t item)
{
    AUTO_BUFFER struct buffer file = {0}, text = {0};
    struct source_encoding encoding = {.is_universal = true};
    bool exists;
    TRY(read_file(draft->path, &file, &exists));
    if (exists)
        TRY(error_prefix(source_decode(buffer_bytes(&file), &encoding, &text), "%s", draft->path));
    else
        TRY(compose_starter(draft->path, &text));
    TRY(take_text(draft, buffer_bytes(&text), history, item));
    draft->encoding = encoding;
    draft->has_file = exists;
    swap_buffers(&draft->file, &file);
    swap_buffers(&draft->saved_text, &text);
    return NULL;
}

pk_error *draft_init(struct draft *draft, const char *path)
{
    *draft = (struct draft){path};
    TRY(load(draft, NULL, 0));
    const struct xml_element *root = draft->outline.root;
    if (!element_child(root, "instrumentation"))
        return error_new("%s: this is not a manifest: <%s> has no <instrumentation>", path,
                         root->name);
    return NULL;
}

pk_error *draft_reload(struct draft *draft, size_t item)
{
    TRY(load(draft, &draft->undo, item));
    history_clear(&draft->redo);
    return NULL;
}

void draft_deinit(struct draft *draft)
{
    review_deinit(&draft->review);
    xml_outline_deinit(&draft->outline);
    buffer_deinit(&draft->file);
    buffer_deinit(&draft->saved_text);
    history_clear(&draft->undo);
    history_clear(&draft->redo);
}

bool draft_is_changed(const struct draft *draft)
{
    return !bytes_equal(text_of(draft), buffer_bytes(&draft->saved_text));
}

bool draft_is_outdated(const struct draft *draft)
{
    AUTO_BUFFER struct buffer file = {0};
    bool exists;
    pk_error *error = read_file(draft->path, &file, &exists);
    bool is_same = !error && exists == draft->has_file &&
                   (!exists || bytes_equal(buffer_bytes(&file), buffer_bytes(&draft->file)));
    error_destroy(error);
    return !is_same;
}

pk_error *draft_edit(struct draft *draft, const char *run, size_t item,
                     pk_error *(*act)(struct change *change, void *context), void *context)
{
    bool goes_on = *run && strcmp(run, draft->run) == 0;
    CLEANUP(xml_outline_deinit) struct xml_outline before = {0};
    if (goes_on)
        TRY(xml_outline_init(&before, buffer_bytes(&history_top(&draft->undo)->text)));
    CLEANUP(change_deinit)
    struct change change = {goes_on ? &before : &draft->outline, draft->encoding.is_universal};
    AUTO_BUFFER struct buffer text = {0};
    TRY(act(&change, context));
    TRY(change_apply(&change, &text));
    if (text.size > SOURCE_MAX_SIZE)
        return error_usage("a manifest has at most %d MB", SOURCE_MAX_SIZE >> 20);
    if (bytes_equal(buffer_bytes(&text), text_of(draft)))
        return NULL;
    TRY(take_text(draft, buffer_bytes(&text), goes_on ? NULL : &draft->undo, item));
    history_clear(&draft->redo);
    if (goes_on && bytes_equal(text_of(draft), bytes_of(before.text, before.size)))
        history_pop(&draft->undo);
    else
        snprintf(draft->run, sizeof draft->run, "%s", run);
    return NULL;
}

pk_error *draft_undo(struct draft *draft, bool is_redo, size_t *item)
{
    struct draft_history *from = is_redo ? &draft->redo : &draft->undo;
    if (!from->steps.count)
        return NULL;
    const struct draft_step *step = history_top(from);
    TRY(take_text(draft, buffer_bytes(&step->text), is_redo ? &draft->undo : &draft->redo, *item));
    *item = step->item;
    history_pop(from);
    return NULL;
}

/* Fills the file that will replace `path`, with the same owner, if allowed, and permissions. */
static pk_error *write_successor(int fd, const char *path, struct bytes content)
{
    struct stat old;
    if (stat(path, &old) == 0) {
        if (access(path, W_OK) != 0)
            return error_errno(errno, "%s", path);
        if (fchown(fd, old.st_uid, old.st_gid) != 0 && fchown(fd, (uid_t)-1, old.st_gid) != 0)
            old.st_mode &= ~(mode_t)(S_ISUID | S_ISGID);
        if (fchmod(fd, old.st_mode & 07777) != 0)
            return error_errno(errno, "%s", path);
    }
    TRY(file_write_all(fd, path, content));
    return fsync(fd) == 0 ? NULL : error_errno(errno, "%s", path);
}

static pk_error *check_not_outdated(const struct draft *draft)
{
    if (!draft_is_outdated(draft))
        return NULL;
    return error_usage("%s has changed since it was read, so nothing was saved", draft->path);
}

/* A symbolic link stays, and its target is replaced. */
static pk_error *replace_file(const struct draft *draft, struct bytes content)
{
    AUTO_FREE char *real = realpath(draft->path, NULL);
    const char *path = real ? real : draft->path;
    AUTO_BUFFER struct buffer name = {0};
    buffer_printf(&name, "%.*s.pikes-%d.tmp", (int)(basename(path) - path), path, current_tid());
    const char *temporary = buffer_string(&name);
    TRY(buffer_check(&name));
    AUTO_CLOSE int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_errno(errno, "%s", path);
    pk_error *error = write_successor(fd, path, content);
    if (!error)
        error = check_not_outdated(draft);
    if (!error && rename(temporary, path) != 0)
        error = error_errno(errno, "%s", path);
    if (error)
        unlink(temporary);
    return error;
}

pk_error *draft_save(struct draft *draft)
{
    AUTO_BUFFER struct buffer file = {0}, text = {0};
    buffer_append(&text, draft->outline.text, draft->outline.size);
    TRY(buffer_check(&text));
    TRY(source_encode(buffer_bytes(&text), &draft->encoding, &file));
    TRY(replace_file(draft, buffer_bytes(&file)));
    swap_buffers(&draft->file, &file);
    swap_buffers(&draft->saved_text, &text);
    draft->has_file = true;
    draft->run[0] = 0;
    return NULL;
}
