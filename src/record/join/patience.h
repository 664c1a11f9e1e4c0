/* For how long pikes tries to get hold of a running process, and keeps its threads waiting. */
#pragma once

#include "base/macros.h"
#include "base/timestamp.h"

/* For a process to come to a point at which it can be joined, scanned or left. */
#define HOLD_TRYING_TIME (3 * NS_PER_SECOND)

/*
 * For how long held threads wait for one that is slow to stop, as on a processor that is busy. Then
 * they all go on, and pikes tries again. The longer it has `tried`, the more it settles for.
 */
static inline int64_t hold_patience(int64_t tried)
{
    return MAX(4 * NS_PER_MS, tried / 10);
}
