/*
 * Has a held thread make a list of calls, and then go on from where it was. The list is whole
 * before the thread moves, so it ends well also if pikes is killed at any point.
 */
#pragma once

#include "record/join/hold.h"

struct borrowing {
    struct hold *hold;
    struct held *thread;
    uint64_t address; /* of the frame */
    struct stub_frame frame;
    size_t step_count;
    size_t data_size;
    int signal;       /* with which the thread calls us; ignored if nobody is there */
    bool owes_signal; /* someone else has sent that meanwhile, so it is sent again at the end */
    bool is_under_way;
    pid_t child; /* that it has started, if ptrace was asked to follow those; or 0 */
};

/* NULL if the thread can be borrowed for calls that take no lock; or else where it is. */
const char *borrow_obstacle(const struct hold *hold, const struct held *thread);

void borrow_init(struct borrowing *borrowing, struct hold *hold, struct held *thread);

/* BORROW_CALL(borrowing, function's address or system call's number, arguments...) is the step. */
#define BORROW_CALL(borrowing, target, ...) \
    borrow_add(borrowing, (struct stub_step){target, {__VA_ARGS__}})
struct stub_step *borrow_add(struct borrowing *borrowing, struct stub_step step);
/* At this step borrow_go_on returns, with the results so far. */
void borrow_add_pause(struct borrowing *borrowing);
/* Returns the address of a copy. There is room for STUB_DATA_SIZE bytes in all. */
uint64_t borrow_add_data(struct borrowing *borrowing, const void *data, size_t size);
/* Where a part of the frame lies in the process. */
uint64_t borrow_address_of(const struct borrowing *borrowing, const void *part);

/* From here on the thread will make the calls, whatever becomes of pikes. It does not move yet. */
pk_error *borrow_begin(struct borrowing *borrowing);
/*
 * Lets it run to the next pause, with the frame as it has been changed here. At the end it is held
 * again, as it was before. Other threads that are held are let go if a function takes long.
 */
pk_error *borrow_go_on(struct borrowing *borrowing);
