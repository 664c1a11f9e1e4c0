/* Another process's mappings, and what kind of memory each is. */
#pragma once

#include "base/error.h"
#include "base/ranges.h"

#include <sys/types.h>

enum mapping_kind {
    MAPPING_ANONYMOUS,
    MAPPING_FILE, /* mapped privately */
    MAPPING_BREAK,
    MAPPING_MAIN_STACK,
    MAPPING_SHARED,  /* anonymous, a file or a System V segment */
    MAPPING_RING,    /* of io_uring */
    MAPPING_AIO,     /* the ring of io_setup */
    MAPPING_REGION,  /* it has the advice that runtime/region.c gives to pikes' own memory */
    MAPPING_FOREIGN, /* a device, or what a recorder shares with the process */
};

struct mapping {
    struct range range;
    enum mapping_kind kind;
    int protection;        /* PROT_ */
    bool is_not_inherited; /* by the child of a fork */
    bool may_write;        /* now, or after mprotect */
};

struct mappings {
    ARRAY(struct mapping) all; /* in order */
    uint64_t break_start;
};

/* `tid` is any live thread of the process, which must stand still. */
pk_error *mappings_read(struct mappings *mappings, pid_t tid);
void mappings_deinit(struct mappings *mappings);

/* NULL if nothing is mapped there. */
const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);
/* How far the range is mapped without a gap: its start if it starts in one, and at most its end. */
uint64_t mappings_gapless_end(const struct mappings *mappings, struct range range);
/* Whether a file is mapped there with one of these rights. */
bool mappings_have_file(const struct mappings *mappings, uint64_t address, int protection);
