/* --write-suppressions: adds today's defects to a file, and changes nothing that is in it. */
#pragma once

#include "output/verdict.h"

/* Creates it if need be. Fails if it cannot be written, or holds anything but suppressions. */
pk_error *suppression_file_check(const char *path);
/* After verdict_list_defects. Adds a block for each defect that the file does not yet match. */
pk_error *suppression_file_extend(const char *path, const struct verdict *verdict, size_t *added);
