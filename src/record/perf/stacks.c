/* A module is described to the dictionary when one of its frames is first stored. */
#include "record/perf/stacks.h"

pk_error *mark_locate(struct dictionary *dictionary, struct stored_marks *marks, enum mark mark,
                      uint32_t *out)
{
    static const struct code_place places[MARKS] = {
        [MARK_KERNEL] = {"[kernel]"},
        [MARK_UNSAMPLED] = {"[unsampled]"},
        [MARK_NO_STACK] = {"[no stack]"},
    };
    uint32_t *location = &marks->locations[mark];
    if (!*location) {
        uint32_t module = 0;
        if (mark == MARK_KERNEL)
            TRY(dictionary_module(
                dictionary, &(struct code_module){.path = PERF_KERNEL_PATH, .kind = MODULE_KERNEL},
                &module));
        TRY(dictionary_location(dictionary, module, mark, module ? FRAME_KERNEL : 0, location));
        TRY(dictionary_name(dictionary, *location, &(struct code_names){NULL, &places[mark], 1}));
    }
    *out = *location;
    return NULL;
}

static pk_error *locate(struct dictionary *dictionary, const struct perf_frame *frame, uint32_t pid,
                        uint32_t *out)
{
    uint32_t module = frame->module ? (uint32_t)frame->module->interned : 0;
    if (frame->module && !module) {
        struct code_module description = frame->module->description;
        description.pid = pid;
        TRY(dictionary_module(dictionary, &description, &module));
        frame->module->interned = module;
    }
    return dictionary_location(dictionary, module, frame->address, frame->flags, out);
}

pk_error *perf_stack_store(struct dictionary *dictionary, struct stored_marks *marks, uint32_t pid,
                           const struct perf_frame *frames, size_t count, uint32_t *out)
{
    *out = 0;
    for (size_t i = count; i--;) {
        uint32_t location;
        TRY(frames[i].flags & FRAME_MARK
                ? mark_locate(dictionary, marks, (enum mark)frames[i].address, &location)
                : locate(dictionary, &frames[i], pid, &location));
        TRY(dictionary_push(dictionary, out, location));
    }
    return NULL;
}
