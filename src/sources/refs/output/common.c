/* Names objects and frames, and puts reasons into words. */
#include "sources/refs/output/refs.h"

#include <inttypes.h>

void refs_append_address(struct buffer *out, uint64_t address, struct address_style style)
{
    buffer_printf(out, style.is_upper ? "%s%0*" PRIX64 : "%s%0*" PRIx64, style.is_bare ? "" : "0x",
                  (int)style.digits, address);
}

void refs_append_object_name(struct buffer *out, const struct ref_object *object)
{
    buffer_printf(out, "%s:%" PRIu64, object->class->name, object->serial);
}

void refs_append_frame_line(struct buffer *out, const struct stack_frame *frame)
{
    size_t start = out->size;
    frame_append_label(out, frame, DETAIL_CALL);
    escape_in_place(out, start, ESCAPE_TERMINAL);
    buffer_append_byte(out, '\n');
}

void refs_append_frames(struct buffer *out, const struct stack *stack)
{
    buffer_append_string(out, stack ? "" : "    (no stack)\n");
    for (; stack; stack = stack->caller) {
        buffer_append_string(out, "    ");
        refs_append_frame_line(out, stack->frame);
    }
}

/* With its caller, since the site may be a helper that says little. */
static void append_partner(struct buffer *out, const struct stack *partner)
{
    frame_append_label(out, partner->frame, DETAIL_CALL);
    if (partner->caller) {
        buffer_append_string(out, ", called from ");
        frame_append_label(out, partner->caller->frame, DETAIL_CALL);
    }
}

static void append_holder_reason(struct buffer *out, const struct fault *fault,
                                 const struct suspect *suspect)
{
    buffer_append_string(out, "The holder at ");
    refs_append_address(out, suspect->holder, fault->object->style);
    if (suspect->owner) {
        buffer_append_string(out, ", in ");
        refs_append_object_name(out, suspect->owner);
        buffer_append_string(out, ref_object_size(suspect->owner) ? "," : " by its address,");
    }
    buffer_append_string(out, " never let go.");
    if (suspect->partner) {
        buffer_append_string(out, " Others let go in ");
        append_partner(out, suspect->partner);
        buffer_append_byte(out, '.');
    }
}

void refs_append_reason(struct buffer *out, const struct fault *fault,
                        const struct suspect *suspect)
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
        append_holder_reason(out, fault, suspect);
    } else if (suspect->reason == REASON_HABIT && suspect->partner) {
        buffer_printf(out, "In %" PRIu64 " balanced object%s this site goes with the %s in ",
                      suspect->examples, suspect->examples == 1 ? "" : "s",
                      suspect->balance > 0 ? "Release" : "AddRef");
        append_partner(out, suspect->partner);
        buffer_append_string(out, ". Here it has none.");
    } else {
        buffer_append_string(out, sentences[suspect->reason]);
    }
    if (suspect->owner_class && !suspect->owner)
        buffer_printf(out, " It seems to belong to a leaked %s.", suspect->owner_class->name);
}
