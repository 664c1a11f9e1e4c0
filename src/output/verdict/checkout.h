/* Finds the source files of frames in the user's checkout. */
#pragma once

#include "base/map.h"
#include "output/verdict.h"

#include <limits.h>

struct checkout {
    char root[PATH_MAX]; /* the top of the git checkout that the working directory is in, or that */
    struct map files;    /* what checkout_find has answered */
    struct map texts;
    bool has_failed; /* memory ran out */
};

void checkout_init(struct checkout *checkout);
void checkout_deinit(struct checkout *checkout);

/* The file's path from the root, with no links in it. NULL if it is not in the checkout. */
const char *checkout_find(struct checkout *checkout, const char *file);
/* The frame that a review should point at: if possible, one in the checkout. It may be NULL. */
const struct stack_frame *checkout_place(struct checkout *checkout, const struct defect *defect);
