/* The functions through which x86-64 and AArch64 kernels enter and leave interrupts. */
#include "trace/perf/context.h"

#include "base/macros.h"
#include "base/text.h"

static const struct {
    const char *prefix;
    enum pk_cpu_context context;
} marks[] = {
    {"handle_softirqs", PK_CONTEXT_SOFTIRQ},
    {"__do_softirq", PK_CONTEXT_SOFTIRQ},
    {"handle_irq_event", PK_CONTEXT_HARDIRQ},
    {"__handle_irq_event", PK_CONTEXT_HARDIRQ},
    {"common_interrupt", PK_CONTEXT_HARDIRQ},
    {"__common_interrupt", PK_CONTEXT_HARDIRQ},
    {"do_IRQ", PK_CONTEXT_HARDIRQ},
    {"sysvec_", PK_CONTEXT_HARDIRQ},
    {"__sysvec_", PK_CONTEXT_HARDIRQ},
    {"do_interrupt_handler", PK_CONTEXT_HARDIRQ},
    {"gic_handle_irq", PK_CONTEXT_HARDIRQ},
    /* On the way out of an interrupt, the thread's own work is done under the interrupt's frames.
     */
    {"irqentry_exit", PK_CONTEXT_KERNEL},
    {"exit_to_user_mode", PK_CONTEXT_KERNEL},
    {"__schedule", PK_CONTEXT_KERNEL},
};

enum pk_cpu_context perf_context_of(const char *function)
{
    for (size_t i = 0; function && i < COUNT_OF(marks); i++) {
        if (starts_with(function, marks[i].prefix))
            return marks[i].context;
    }
    return PK_CONTEXT_USER;
}
