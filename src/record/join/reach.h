/* Puts a session's System V segments within reach of processes in a container, or of another user.
 */
#pragma once

#include "record/join/tree.h"

/*
 * Moves pikes into the IPC namespace that most of the tree is in. It must have one thread and no
 * segment yet. Returns whether it has moved; if it cannot, the processes say so when they are
 * joined.
 */
bool reach_namespace(const struct process_tree *tree);

/*
 * If a member has a registry mapped, as one with providers of its own has, makes that the one which
 * pikes will use. Returns whether it has.
 */
bool reach_registry(const struct process_tree *tree);

/* For root: gives the segments that pikes has made to the user whom the tree's processes run as. */
void reach_user(const struct process_tree *tree);

/* A descriptor of the first pid namespace but ours that one of these is in, or -1. */
int reach_pid_namespace(const uint32_t *pids, size_t count);

/* A member whose files are not ours, or 0. */
uint32_t reach_other_files(const struct process_tree *tree);
