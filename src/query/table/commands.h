/* The column `command`, which every table has. */
#pragma once

#include "base/buffer.h"
#include "query/table/column.h"
#include "trace/commands.h"

#define COMMAND_COLUMN                                                        \
    {                                                                         \
        "command", CELL_TEXT, ROW_COMMAND, "the command line of the process", \
            .is_argument = true, .abbreviate = command_abbreviate             \
    }

/* Appends what says the most in a short line: the program's name, and the file that it works on. */
void command_abbreviate(struct buffer *out, const char *command);
/* The bytes of a command's first word. */
size_t command_word_size(const char *command);
