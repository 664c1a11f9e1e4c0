/* Saves what an overwriting pool holds, while its writers go on and without emptying it. */
#pragma once

#include "record/control.h"
#include "record/recorder.h"

/* The two counts add up to the events written so far. */
pk_error *snapshot_write(struct recorder *recorder, const struct preamble *preamble,
                         struct output *output, struct session_status *counts);
