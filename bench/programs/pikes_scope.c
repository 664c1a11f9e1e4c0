/* Times an empty scope. */
#include <pikes/pikes.h>

PIKES_PROVIDER(bench, "Bench");

static inline void scope(void)
{
    PIKES_SCOPE(bench, "Step");
}

#define PREPARE(events)
#define WRITE(id, status, path) scope()
#include "writer.h"

int main(int argc, char **argv)
{
    return run_writers(argc, argv);
}
