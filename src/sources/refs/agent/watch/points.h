/* The processor's few watchpoints. They are opened before any thread starts, so all inherit them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How many there are; if none, errno says why. In the child of a fork, call it again. */
unsigned pk_points_open(void);
void pk_points_close(void);
/* False if all are in use. The tag is not 0. */
bool pk_points_arm(uintptr_t address, uint64_t tag);
void pk_points_disarm(uintptr_t address);
