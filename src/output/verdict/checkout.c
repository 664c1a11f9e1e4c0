/* Turns the paths of debug information into paths from the top of the checkout. */
#include "output/verdict/checkout.h"

#include "query/own_frames.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void checkout_init(struct checkout *checkout)
{
    *checkout = (struct checkout){0};
    char folder[PATH_MAX + sizeof "/.git"];
    if (!getcwd(checkout->root, sizeof checkout->root) || strcmp(checkout->root, "/") == 0)
        *checkout->root = 0;
    for (size_t size = strlen(checkout->root); size;) {
        snprintf(folder, sizeof folder, "%.*s/.git", (int)size, checkout->root);
        if (access(folder, F_OK) == 0) {
            checkout->root[size] = 0;
            return;
        }
        while (size && checkout->root[--size] != '/') {
        }
    }
}

void checkout_deinit(struct checkout *checkout)
{
    map_deinit(&checkout->files);
    map_deinit(&checkout->texts);
}

static const char *under_root(const struct checkout *checkout, const char *path)
{
    size_t size = strlen(checkout->root);
    return size && strncmp(path, checkout->root, size) == 0 && path[size] == '/' ? path + size + 1
                                                                                 : NULL;
}

static bool resolves(const char *path, char resolved[PATH_MAX])
{
    struct stat status;
    return realpath(path, resolved) && stat(resolved, &status) == 0 && S_ISREG(status.st_mode);
}

static const char *search(const struct checkout *checkout, const char *file, char room[PATH_MAX])
{
    if (resolves(file, room))
        return under_root(checkout, room);
    /* It was built in another folder, or with a prefix map. The longest ending that exists wins. */
    char tried[2 * PATH_MAX];
    for (const char *ending = file; ending; ending = strchr(ending + 1, '/')) {
        snprintf(tried, sizeof tried, "%s/%s", checkout->root, ending);
        if (resolves(tried, room) && under_root(checkout, room))
            return under_root(checkout, room);
    }
    return under_root(checkout, file);
}

const char *checkout_find(struct checkout *checkout, const char *file)
{
    if (!file || !*file)
        return NULL;
    const char *found = map_get(&checkout->files, bytes_of_string(file));
    if (!found) {
        char room[PATH_MAX];
        found = map_intern(&checkout->texts, bytes_of_string(search(checkout, file, room) ?: ""));
        checkout->has_failed |= !found || !map_put(&checkout->files, bytes_of_string(file), found);
    }
    return found && *found ? found : NULL;
}

static bool is_in_checkout(struct checkout *checkout, const struct stack_frame *frame)
{
    return frame->line && !frame_is_standard(frame) && checkout_find(checkout, frame->file);
}

const struct stack_frame *checkout_place(struct checkout *checkout, const struct defect *defect)
{
    /* Frames inside the place are the allocator's wrappers, or AddRef itself. */
    const struct stack *at = defect->target.stack;
    while (at && at->frame != defect->place)
        at = at->caller;
    for (size_t next = 0; at || next < DEFECT_STACKS;) {
        if (at && is_in_checkout(checkout, at->frame))
            return at->frame;
        at = at ? at->caller : defect->stacks[next++].stack;
    }
    return defect->place;
}
