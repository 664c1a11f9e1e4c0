/* Puts into words why a process was not checked, or not wholly. */
#include "sources/verifier/probe/gaps.h"

static const char *const reasons[PK_GAPS] = {
    [PK_GAP_NONE] = "the verifier could not check all of it",
    [PK_GAP_SLOTS] = "the verifier had no room for another process",
    [PK_GAP_ADDRESSES] = "its limit on addresses left no room for the verifier",
    [PK_GAP_ACCESS] = "it may not use the verifier's memory",
    [PK_GAP_STACKS] = "there was no room for all of its stacks, so some calls went unchecked",
    [PK_GAP_MODULES] = "there was no room for all of its libraries, so some went unchecked",
    [PK_GAP_FINDINGS] = "there was no room for all of its findings",
    [PK_GAP_HELD_LOCKS] = "a thread held too many locks at once for their order to be checked",
    [PK_GAP_LOCK_ORDERS] = "there was no room for the order of all of its locks",
    [PK_GAP_CYCLES] = "its locks are in too many orders to search for all cycles",
    [PK_GAP_GATES] = "a cycle of its locks lies within too many others to be judged",
    [PK_GAP_REQUESTS] = "there was no room to follow all of its requests",
    [PK_GAP_DESCRIPTORS] = "there was no room to follow all of its descriptors",
    [PK_GAP_INTERRUPTED] = "blocks of a handler that had interrupted malloc went unchecked",
    [PK_GAP_SEARCH] = "its memory could not be searched for leaks",
};

pk_error *gaps_note(struct writer *writer, enum pk_gap gap, uint32_t pid, const char *program)
{
    return writer_note(writer, &(struct trace_note){.kind = NOTE_UNOBSERVED,
                                                    .source = "verifier",
                                                    .program = program,
                                                    .reason = reasons[gap],
                                                    .pid = pid,
                                                    .processes = pid != 0});
}

pk_error *gaps_save(struct writer *writer, const struct segment *segment)
{
    struct pk_verifier_header *header = segment->header;
    for (struct pk_gap_note *note = header->gaps; note < header->gaps + PK_VERIFIER_GAPS; note++) {
        /* Pairs with the store in verifier_note_gap. */
        uint32_t gap = LOAD_ACQUIRE(&note->gap);
        if (!gap)
            continue;
        char name[sizeof note->name + 1] = "";
        memcpy(name, note->name, sizeof note->name);
        TRY(gaps_note(writer, gap < PK_GAPS ? gap : PK_GAP_NONE, note->pid, name));
        STORE(&note->gap, 0);
        STORE(&note->pid, 0);
    }
    return EXCHANGE(&header->unnamed_gaps, 0) ? gaps_note(writer, PK_GAP_NONE, 0, "a process")
                                              : NULL;
}
