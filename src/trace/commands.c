/* Keeps each pid's commands in a list, newest first. */
#include "trace/commands.h"

#include "sources/processes/events.h"

struct timed_command {
    int64_t since;
    const char *text;
    const struct timed_command *earlier;
};

void commands_deinit(struct commands *commands)
{
    pair_map_deinit(&commands->by_pid);
    arena_deinit(&commands->arena);
}

static const struct timed_command *last_of(const struct commands *commands, uint32_t pid)
{
    return (const struct timed_command *)pair_map_get(&commands->by_pid, pid, 1);
}

pk_error *commands_add(struct commands *commands, const struct event *event)
{
    uint16_t id = event->type->descriptor.id;
    size_t fixed = id == PK_PROGRAM_START ? sizeof(struct pk_program_start) : 0;
    if ((id != PK_PROGRAM_START && id != PK_PROGRAM_COMMAND) || event->payload.size <= fixed)
        return NULL;
    const char *text = (const char *)event->payload.data + fixed;
    size_t size = strnlen(text, event->payload.size - fixed);
    struct timed_command *command = ARENA_NEW(&commands->arena, struct timed_command, 1);
    TRY_ALLOC(command);
    *command =
        (struct timed_command){.since = event->time, .earlier = last_of(commands, event->pid)};
    TRY_ALLOC(!size || (command->text = arena_copy(&commands->arena, text, size)));
    TRY_ALLOC(pair_map_put(&commands->by_pid, event->pid, 1, (uintptr_t)command));
    return NULL;
}

const char *commands_find(const struct commands *commands, uint32_t pid, int64_t time)
{
    const struct timed_command *command = last_of(commands, pid);
    while (command && command->since > time && command->earlier)
        command = command->earlier;
    return command ? command->text : NULL;
}
