/* Writes the patches that the library in a process has listed, and takes them out again. */
#pragma once

#include "record/join/hold.h"
#include "wire/join.h"

typedef ARRAY(struct pk_join_patch) patch_list;

static inline void patches_deinit(patch_list *patches)
{
    ARRAY_DEINIT(patches);
}

/* Those whose code is now as `are_in_place` says, in the order of their addresses. */
pk_error *patches_read(const struct process_image *image, const struct pk_join_state *state,
                       bool are_in_place, patch_list *out);

/*
 * Stops all threads at points from which none will go on in the middle of a patch. `borrowed` is
 * one that stays where it is.
 */
pk_error *patches_clear_the_way(struct hold *hold, const patch_list *patches,
                                const struct held *borrowed, int64_t patience);

/* All threads must be held. Any subset of the patches is harmless, should pikes be killed. */
pk_error *patches_write(const struct process_image *image, const patch_list *patches,
                        bool are_to_be_in_place);
