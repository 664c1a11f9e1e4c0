/*
 * The modules of a running process. All is read from its memory, so it holds in a container, and
 * after the files have been replaced.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/ranges.h"
#include "unwind/tables.h"

#include <sys/types.h>

struct remote_module {
    struct range extent;
    uint64_t bias;
    bool is_vdso;
    bool is_of_libc; /* libc, or a library that became part of it in glibc 2.34 */
    bool defines_malloc;
    uint64_t join_state;     /* if it is a library of pikes'; or 0 */
    struct range spare_code; /* executable, and after the end of its code */

    /* From its dynamic section, or 0. */
    uint64_t symbols, names, gnu_hash, hash, versions;
    struct range relocations, call_relocations;

    uint64_t entry_point;
    uint64_t table_header;      /* .eh_frame_hdr, or 0 */
    struct range table_segment; /* which holds that */
    void *table_copy;           /* NULL until image_load_tables */
    struct pk_tables tables;
    bool are_tables_wanted;
};

struct process_image {
    int memory; /* /proc/PID/mem */
    ARRAY(struct remote_module) modules;
    range_set writable; /* one for each such mapping, so that neighbours stay apart */
    struct range main_stack;
    struct remote_module *libc;   /* NULL unless it is glibc */
    struct remote_module *loader; /* likewise */
};

/* `tid` is any live thread of the process. Deinit it regardless. */
pk_error *image_init(struct process_image *image, pid_t tid);
void image_deinit(struct process_image *image);

bool image_read(const struct process_image *image, uint64_t address, void *out, size_t size);
/* It writes to code too. */
bool image_write(const struct process_image *image, uint64_t address, const void *data,
                 size_t size);

/* NULL if the address is in none. */
struct remote_module *image_module_at(const struct process_image *image, uint64_t address);
/* Where a symbol that the module exports lies. Empty at 0 if there is none. */
struct range image_symbol(const struct process_image *image, const struct remote_module *module,
                          const char *name);
/* The address of libc's function of that name, or else of any module's; or 0. */
uint64_t image_function(const struct process_image *image, const char *name);
/* The distance from the thread pointer to one of libc's thread-local variables, or 0. */
int64_t image_thread_offset(const struct process_image *image, const char *name);
/* Whether one of the functions that libc chooses by processor, such as memcpy, starts there. */
bool image_is_string_function(const struct process_image *image, uint64_t address);

/*
 * The bytes that are free under a thread's stack pointer. None unless that is on the stack which
 * the thread was started with, since nothing tells where any other ends.
 */
uint64_t image_stack_room(const struct process_image *image, uint64_t sp, uint64_t thread_pointer);
/* The writable mapping that holds the address; empty if none does. */
struct range image_writable_at(const struct process_image *image, uint64_t address);

/* Copies the module's unwind tables, once. A module that has none gets empty ones. */
void image_load_tables(const struct process_image *image, struct remote_module *module);
