/* Hashes the names in a defect's own frames, without what a rebuild changes. */
#include "output/verdict/identity.h"

#include "query/own_frames.h"
#include "symbols/symbolizer.h"
#include "wire/hash.h"

#include <ctype.h>

enum {
    PAGE_BYTES = 4096
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return pk_hash_bytes(hash, text ?: "", text ? strlen(text) : 0);
}

/* Without the version: libfoo.so.1.2 is libfoo. */
static uint64_t hash_module(const struct stack_frame *frame)
{
    const char *name = frame->module ? frame->module->name : "", *end = strstr(name, ".so");
    return pk_hash_bytes(0, name, end ? (size_t)(end - name) : strlen(name));
}

/* Without parameters, which a name gains with its first overload, nor the numbers of lambdas. */
static uint64_t hash_function(const struct stack_frame *frame)
{
    if (function_is_unnamed(frame->module, frame->function))
        return hash_module(frame);
    char name[BARE_NAME_SIZE];
    size_t size = 0;
    for (const char *at = function_bare_name(frame->function, name); *at; at++) {
        if (!size || !strchr("#$", name[size - 1]) || !isdigit((uint8_t)*at))
            name[size++] = *at;
    }
    return pk_hash_bytes(0, name, size);
}

static uint64_t hash_with_file(const struct stack_frame *frame)
{
    return frame->file ? hash_text(hash_function(frame), basename(frame->file))
                       : pk_hash_word(hash_function(frame), hash_module(frame));
}

/* Wherever a module is loaded, an address keeps its place in the page. */
static uint64_t line_of(const struct stack_frame *frame)
{
    return frame->line ?: frame->address % PAGE_BYTES;
}

uint64_t frame_hash(const struct stack_frame *frame)
{
    return pk_hash_word(hash_with_file(frame), line_of(frame));
}

struct identity identity_of(const struct defect *defect)
{
    const struct suppression_target *target = &defect->target;
    const struct stack_frame *own[IDENTITY_FRAMES], *cause = NULL;
    size_t count = stack_own_frames(target->stack, own, IDENTITY_FRAMES);
    stack_own_frames(defect->cause, &cause, 1);
    uint64_t origin = hash_text(hash_text(defect->is_doubtful, target->kind), target->class_name);
    origin = pk_hash_word(origin, count ? hash_function(own[0]) : 0);
    origin = pk_hash_word(origin, cause ? hash_function(cause) : 0);
    struct identity identity = {.origin = origin,
                                .names = origin,
                                .path = origin,
                                .lines = pk_hash_word(origin, cause ? line_of(cause) : 0),
                                .program = count ? hash_module(own[0]) : 0};
    for (size_t i = 0; i < count; i++) {
        uint64_t frame = identity.frames[identity.count++] = hash_with_file(own[i]);
        identity.names = pk_hash_word(identity.names, hash_function(own[i]));
        identity.path = pk_hash_word(identity.path, frame);
        identity.lines = pk_hash_word(identity.lines, frame_hash(own[i]));
    }
    return identity;
}
