/*
 * The thread that is borrowed may hold a lock of the program's, which a thread inside the loader is
 * waiting for. So the loader's locks are only ever tried.
 */
#include "record/join/loading.h"

#ifdef __x86_64__

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    /* The headers and the build id. */
    IDENTIFYING_BYTES = 1024,
    MOST_LOADER_BYTES = 16 << 10,
    LONGEST_PATH = 224,
    LONGEST_MESSAGE = 512,
    MOST_LIBRARY_BYTES = 64 << 20,
};

static bool is_recursive_mutex(const uint8_t *bytes)
{
    pthread_mutex_t mutex;
    memcpy(&mutex, bytes, sizeof mutex);
    return mutex.__data.__kind == PTHREAD_MUTEX_RECURSIVE && !mutex.__data.__list.__next &&
           !mutex.__data.__list.__prev;
}

/* They are the first two recursive mutexes that follow one another in the loader's state. */
static bool find_locks(const struct process_image *image, struct loader *out)
{
    uint8_t bytes[MOST_LOADER_BYTES];
    struct range state = image_symbol(image, image->loader, "_rtld_global");
    size_t size = MIN(state.end - state.start, sizeof bytes), each = sizeof(pthread_mutex_t);
    if (!image_read(image, state.start, bytes, size))
        return false;
    for (size_t at = 0; at + 2 * each <= size; at += sizeof(uint64_t)) {
        if (is_recursive_mutex(bytes + at) && is_recursive_mutex(bytes + at + each)) {
            out->lock = state.start + at;
            out->list_lock = out->lock + each;
            return true;
        }
    }
    return false;
}

pk_error *loading_inspect(const struct process_image *image, struct loader *out)
{
    if (!image->loader)
        return error_new("it is not a 64-bit program that is linked dynamically with glibc");
    if (!image->libc)
        return not_now("it has not loaded the C library");
    for (size_t i = 0; i < image->modules.count; i++) {
        const struct remote_module *module = &image->modules.items[i];
        if (!module->join_state && image_symbol(image, module, "pikes_hook_sandbox_1").start)
            return error_new("it was started by another pikes, whose library is still in it");
    }
    /* Before glibc 2.34, only this one leaves the program's dlerror alone. */
    uint64_t own_dlopen = image_function(image, "__libc_dlopen_mode");
    *out = (struct loader){.dlopen = own_dlopen ?: image_function(image, "dlopen"),
                           .dlerror = own_dlopen ? 0 : image_function(image, "dlerror"),
                           /* Without libpthread there is one thread, and this does nothing. */
                           .try_lock = image_function(image, "pthread_mutex_trylock")
                                           ?: image_function(image, "pthread_mutex_lock"),
                           .unlock = image_function(image, "pthread_mutex_unlock"),
                           .errno_offset = image_thread_offset(image, "errno"),
                           .message_offset = image_thread_offset(image, "__libc_dlerror_result")};
    if (!out->dlopen || !out->try_lock || !out->unlock || !out->errno_offset ||
        !find_locks(image, out))
        return error_new("its C library is not one that pikes knows");
    return NULL;
}

pk_error *loading_find(const struct process_image *image, const char *library, uint64_t *out)
{
    uint8_t ours[IDENTIFYING_BYTES], theirs[IDENTIFYING_BYTES];
    AUTO_CLOSE int fd = open(library, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, ours, sizeof ours) != sizeof ours)
        return error_errno(errno, "%s", library);
    uint64_t known = *out;
    *out = 0;
    for (size_t i = 0; i < image->modules.count; i++) {
        const struct remote_module *module = &image->modules.items[i];
        /* The file may have been replaced since the process was joined. */
        if (module->join_state &&
            (module->join_state == known ||
             (image_read(image, module->extent.start, theirs, sizeof theirs) &&
              memcmp(ours, theirs, sizeof ours) == 0)))
            *out = module->join_state;
    }
    return NULL;
}

/* The locks are recursive, so trying them would succeed for a thread that has them already. */
static bool is_loader_busy(const struct process_image *image, const struct loader *loader)
{
    pthread_mutex_t locks[2];
    return !image_read(image, loader->lock, locks, sizeof locks) || locks[0].__data.__lock ||
           locks[1].__data.__lock;
}

/* Returns the step that puts a thread-local variable back. */
static struct stub_step plan_restoring(struct borrowing *borrowing, int64_t offset, size_t size)
{
    uint64_t value = 0, address = borrowing->thread->registers.fs_base + (uint64_t)offset;
    size = offset && image_read(borrowing->hold->image, address, &value, size) ? size : 0;
    return (struct stub_step){STUB_COPY,
                              {address, borrow_add_data(borrowing, &value, sizeof value), size}};
}

/* With `message`, there is a pause at which that step has what dlerror says. */
static pk_error *add_call(const struct loader *loader, struct borrowing *borrowing,
                          struct stub_step call, const struct stub_step **out,
                          const struct stub_step **message)
{
    if (is_loader_busy(borrowing->hold->image, loader))
        return not_now("its loader is busy");
    struct stub_step restore_errno = plan_restoring(borrowing, loader->errno_offset, sizeof(int));
    struct stub_step restore_message =
        plan_restoring(borrowing, loader->message_offset, sizeof(void *));
    struct stub_step hide_message = restore_message;
    hide_message.arguments[1] = borrow_add_data(borrowing, &(uint64_t){0}, sizeof(uint64_t));
    borrow_add(borrowing, hide_message);

    /* A fork by another thread would leave the list's lock taken for good, so it is not kept. */
    struct stub_step *first = BORROW_CALL(borrowing, loader->try_lock, loader->lock);
    struct stub_step *second = BORROW_CALL(borrowing, loader->try_lock, loader->list_lock);
    second->unless = borrow_address_of(borrowing, &first->result);
    call.unless = borrow_address_of(borrowing, &second->result);
    BORROW_CALL(borrowing, loader->unlock, loader->list_lock)->unless = call.unless;
    *out = borrow_add(borrowing, call);
    BORROW_CALL(borrowing, loader->unlock, loader->lock)->unless = second->unless;

    /* The first call takes the message, and the second frees it. */
    if (message && loader->dlerror) {
        *message = BORROW_CALL(borrowing, loader->dlerror, 0);
        borrow_add_pause(borrowing);
        BORROW_CALL(borrowing, loader->dlerror, 0);
    }
    borrow_add(borrowing, restore_message);
    borrow_add(borrowing, restore_errno);
    return NULL;
}

pk_error *loading_add_call(const struct loader *loader, struct borrowing *borrowing,
                           struct stub_step call, const struct stub_step **out)
{
    return add_call(loader, borrowing, call, out, NULL);
}

/* The process has a file in memory, which is its way to the library where the path leads nowhere.
 */
static pk_error *fill_copy(const struct borrowing *borrowing, int64_t fd, struct bytes library,
                           char path[LONGEST_PATH])
{
    if (fd < 0)
        return error_errno((int)-fd, "it cannot open a copy of pikes' library");
    char ours[64];
    snprintf(ours, sizeof ours, "/proc/%d/fd/%d", borrowing->thread->tid, (int)fd);
    AUTO_CLOSE int copy = open(ours, O_WRONLY | O_CLOEXEC);
    if (copy < 0 || write(copy, library.data, library.size) != (ssize_t)library.size)
        return error_errno(errno, "it cannot be given a copy of pikes' library");
    /* The loader knows a library by its name, so this must not be one that the program will use. */
    snprintf(path, LONGEST_PATH, "/proc/thread-self/fd/../fd/%d", (int)fd);
    return NULL;
}

/* `copy` is empty if the process is to open the file itself. */
static pk_error *open_library(const struct loader *loader, struct hold *hold, struct held *thread,
                              const char *library, struct bytes copy)
{
    struct borrowing borrowing;
    borrow_init(&borrowing, hold, thread);
    char *path = (char *)borrowing.frame.data, first_path[LONGEST_PATH] = "libpikes-join.so";
    if (!copy.size)
        strcpy(first_path, library);
    uint64_t path_at = borrow_add_data(&borrowing, first_path, sizeof first_path);
    struct stub_step *creation = NULL;
    if (copy.size) {
        creation = BORROW_CALL(&borrowing, SYS_memfd_create, path_at, MFD_CLOEXEC);
        borrow_add_pause(&borrowing);
    }
    const struct stub_step *opening, *message = NULL;
    TRY(add_call(loader, &borrowing, (struct stub_step){loader->dlopen, {path_at, RTLD_NOW}},
                 &opening, &message));
    if (creation)
        creation->copy_to = borrow_address_of(
            &borrowing, BORROW_CALL(&borrowing, SYS_close, UINT64_MAX)->arguments);
    TRY(borrow_begin(&borrowing));
    TRY(borrow_go_on(&borrowing));
    pk_error *error = creation ? fill_copy(&borrowing, creation->result, copy, path) : NULL;
    char text[LONGEST_MESSAGE] = "";
    while (borrowing.is_under_way) {
        if (message && message->result > 0 &&
            pread(hold->image->memory, text, sizeof text - 1, message->result) < 0)
            *text = 0;
        error = error_first(error, borrow_go_on(&borrowing));
    }
    TRY(error);
    if (opening->result == -ECANCELED)
        return not_now("its loader is busy");
    if (opening->result)
        return NULL;
    /* No other way to the file would help with these two, for which dlerror has no code. */
    return error_with_errnum(error_new("it cannot load pikes' library: %s", text),
                             strstr(text, "TLS") || strstr(text, "version `") ? ENOEXEC : 0);
}

static bool sees_same_file(pid_t tid, const char *library)
{
    char path[PATH_MAX + 32];
    struct stat ours, theirs;
    snprintf(path, sizeof path, "/proc/%d/root%s", tid, library);
    return strlen(library) < LONGEST_PATH && !strchr(library, '$') && stat(library, &ours) == 0 &&
           stat(path, &theirs) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* For a process whose /proc, if it has any, does not show the process itself. */
static pk_error *open_copy_in_tmp(const struct loader *loader, struct hold *hold,
                                  struct held *thread, struct bytes library)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/root/tmp", thread->tid);
    AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    snprintf(path, sizeof path, "/tmp/libpikes-join.%d.so", getpid());
    const char *name = strrchr(path, '/') + 1;
    AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
    if (fd < 0)
        return error_errno(errno, "it has neither /proc nor a /tmp for a copy of pikes' library");
    pk_error *error =
        fchmod(fd, 0444) || write(fd, library.data, library.size) != (ssize_t)library.size
            ? error_errno(errno, "it cannot be given a copy of pikes' library")
            : open_library(loader, hold, thread, path, bytes_of(NULL, 0));
    unlinkat(folder, name, 0);
    return error;
}

/* Destroys the error if so. */
static bool may_try_another_way(pk_error *error, const struct held *thread)
{
    if (!error || error->errnum == EAGAIN || error->errnum == ENOEXEC ||
        thread->state != HELD_STOPPED)
        return false;
    error_destroy(error);
    return true;
}

pk_error *loading_load(const struct loader *loader, struct hold *hold, struct held *thread,
                       const char *library)
{
    pk_error *error;
    /* A debugger can find the symbols of a library that has a path. */
    if (sees_same_file(thread->tid, library) &&
        !may_try_another_way(error = open_library(loader, hold, thread, library, bytes_of(NULL, 0)),
                             thread))
        return error;
    AUTO_BUFFER struct buffer copy = {0};
    TRY(file_read(library, MOST_LIBRARY_BYTES, &copy));
    if (!pk_call_set_has(&hold->filters.verdicts.forbidden, SYS_memfd_create) &&
        !may_try_another_way(
            error = open_library(loader, hold, thread, library, buffer_bytes(&copy)), thread))
        return error;
    return open_copy_in_tmp(loader, hold, thread, buffer_bytes(&copy));
}

#endif
