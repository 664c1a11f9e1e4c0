/* A handler of SIGBUS that puts an empty page where the file's was. */
#include "cli/core/truncation.h"

#include "wire/maps.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_private_data(uintptr_t address)
{
    struct pk_mapping mapping;
    return pk_mapping_find(address, &mapping) && !mapping.is_shared &&
           !(mapping.protection & PROT_EXEC);
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    size_t size = (size_t)getpagesize();
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % size;
    if (info->si_code != BUS_ADRERR || !is_private_data((uintptr_t)page) ||
        mmap(page, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED) {
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = saved;
}

void survive_truncation(void)
{
    struct sigaction before, action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    /* A recorded command must inherit that the signal is ignored. */
    if (sigaction(SIGBUS, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGBUS, &action, NULL);
}
