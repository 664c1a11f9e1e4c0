/* Prints a manifest's errors and warnings. */
#include "cli/commands/manifest_problems.h"

#include "cli/core/console.h"

void manifest_print_problems(const struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->problem_count; i++) {
        const struct manifest_problem *problem = &manifest->problems[i];
        console_line("%s:%u: %s%s", manifest->path, problem->line,
                     problem->is_error ? "" : "warning: ", problem->message);
    }
}
