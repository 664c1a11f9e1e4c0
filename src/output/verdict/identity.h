/* What stays the same of a defect when lines move, and the program is rebuilt in another folder. */
#pragma once

#include "output/verdict.h"

enum {
    IDENTITY_FRAMES = 10
};

/* Each member is a hash. SARIF's fingerprints are made of them, so they must not change. */
struct identity {
    uint64_t origin; /* the kind, the class, the innermost function, and that of the cause */
    uint64_t names;  /* that, and the functions that called it */
    uint64_t path;   /* that, and the names of their files */
    uint64_t lines;  /* that, and their lines: it tells the defects of one build apart */
    uint64_t frames[IDENTITY_FRAMES]; /* each function with its file */
    size_t count;
    uint64_t program; /* of the innermost frame */
};

struct identity identity_of(const struct defect *defect);
/* Of a line of source, in whichever program it is linked. */
uint64_t frame_hash(const struct stack_frame *frame);
