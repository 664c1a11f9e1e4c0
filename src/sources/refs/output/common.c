/* Names objects and frames, and puts reasons into words. */
#include "sources/refs/output/common.h"

#include <inttypes.h>

void refs_append_address(struct buffer *out, uint64_t address, struct address_style style)
{
    buffer_printf(out, style.is_upper ? "%s%0*" PRIX64 : "%s%0*" PRIx64, style.is_bare ? "" : "0x",
                  (int)style.digits, address);
}

void refs_append_object_name(struct buffer *out, const struct ref_object *object,
                             enum escape_style style)
{
    escape_append(out, bytes_of_string(object->class->name), style);
    buffer_printf(out, ":%" PRIu64, object->serial);
}

void refs_append_frame(struct buffer *out, const struct stack_frame *frame, enum escape_style style)
{
    size_t start = out->size;
    frame_append_label(out, frame, DETAIL_CALL);
    escape_in_place(out, start, style);
}

void refs_append_frames(struct buffer *out, const struct stack *stack, const char *indent)
{
    if (!stack)
        buffer_printf(out, "%s(no stack)\n", indent);
    for (; stack; stack = stack->caller) {
        buffer_append_string(out, indent);
        refs_append_frame(out, stack->frame, ESCAPE_TERMINAL);
        buffer_append_byte(out, '\n');
    }
}

/* With its caller, since the site may be a helper that says little. */
static void append_partner(struct buffer *out, const struct stack *partner, enum escape_style style)
{
    refs_append_frame(out, partner->frame, style);
    if (partner->caller) {
        buffer_append_string(out, ", called from ");
        refs_append_frame(out, partner->caller->frame, style);
    }
}

static void append_holder_reason(struct buffer *out, const struct fault *fault,
                                 const struct suspect *suspect, enum escape_style style)
{
    buffer_append_string(out, "The holder at ");
    refs_append_address(out, suspect->holder, fault->object->style);
    if (suspect->owner) {
        buffer_append_string(out, ", in ");
        refs_append_object_name(out, suspect->owner, style);
        buffer_append_string(out, ref_object_size(suspect->owner) ? "," : " by its address,");
    }
    buffer_append_string(out, " never let go.");
    if (suspect->partner) {
        buffer_append_string(out, " Others let go in ");
        append_partner(out, suspect->partner, style);
        buffer_append_byte(out, '.');
    }
}

void refs_append_reason(struct buffer *out, const struct fault *fault,
                        const struct suspect *suspect, enum escape_style style)
{
    static const char *const sentences[REASONS] = {
        [REASON_HABIT] = "The other calls pair off without it.",
        [REASON_NOVEL] =
            "No balanced object has this call, and the other calls pair off without it.",
        [REASON_SCOPE] = "The other calls pair off within their scopes or classes.",
        [REASON_ALTERNATIVE] = "The other calls also pair off without this one.",
        [REASON_CREATED] = "It was made here, and never destroyed.",
    };
    if (suspect->reason == REASON_HOLDER) {
        append_holder_reason(out, fault, suspect, style);
    } else if (suspect->reason == REASON_HABIT && suspect->partner) {
        buffer_printf(out, "In %" PRIu64 " balanced object%s this site goes with the %s in ",
                      suspect->examples, suspect->examples == 1 ? "" : "s",
                      suspect->balance > 0 ? "Release" : "AddRef");
        append_partner(out, suspect->partner, style);
        buffer_append_string(out, ". Here it has none.");
    } else {
        buffer_append_string(out, sentences[suspect->reason]);
    }
    if (suspect->owner_class && !suspect->owner) {
        buffer_append_string(out, " It seems to belong to a leaked ");
        escape_append(out, bytes_of_string(suspect->owner_class->name), style);
        buffer_append_byte(out, '.');
    }
}
