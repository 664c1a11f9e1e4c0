/* Joins words, which come from /proc or from the process log. */
#include "record/command_line.h"

#include "base/cleanup.h"
#include "base/escape.h"
#include "base/proc.h"
#include "record/recorder.h"
#include "sources/processes/events.h"

enum {
    LONGEST_COMMAND = 60000 /* an event's payload has room for it */
};

pk_error *command_from_words(const char *words, size_t size, char **out)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *end = words + size;
    for (const char *nul; words < end && (nul = memchr(words, 0, (size_t)(end - words)));
         words = nul + 1) {
        size_t before = text.size;
        buffer_append(&text, " ", before > 0);
        append_shell_word(&text, words);
        if (text.size > LONGEST_COMMAND) {
            text.size = before;
            break;
        }
    }
    buffer_append_string(&text, words < end ? " …" : "");
    *out = strdup(buffer_string(&text));
    TRY_ALLOC(*out);
    return buffer_check(&text);
}

pk_error *command_of_process(struct buffer *text, uint32_t pid, char **out)
{
    if (!proc_has_our_pids())
        return NULL;
    const char *words = proc_read(text, "/proc/%u/cmdline", pid);
    /* A program that has written a title over its arguments leaves the rest as NULs. */
    size_t size = text->failed ? 0 : text->size - 1;
    while (size > 2 && !words[size - 1] && !words[size - 2] && !words[size - 3])
        size--;
    return size ? command_from_words(words, size + (words[size - 1] != 0), out) : NULL;
}

pk_error *recorder_repeat_command(struct recorder *recorder, const struct origin *origin,
                                  int64_t time)
{
    static const struct pikes_event events[] = {PK_EACH_PROGRAM_EVENT(PK_AS_EVENT)};
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *command = NULL;
    TRY(command_of_process(&text, origin->pid, &command));
    if (!command)
        return NULL;
    /* An origin remembers its place in one writer's chunk. */
    struct origin own = *origin;
    own.place = (struct chunk_place){0};
    struct outgoing_event event = {
        .time = time, .origin = &own, .payload = bytes_of(command, strlen(command) + 1)};
    TRY(writer_own_type(&recorder->background, PK_PROCESSES_PROVIDER, &events[PK_PROGRAM_COMMAND],
                        &event.type));
    return writer_event(&recorder->background, &event);
}
