/* "graph SEED" prints some paths of calls, and then runs and sleeps at the ends of those alone. */
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define KEEP(pointer) __asm__ volatile("" ::"r"(pointer) : "memory")

enum {
    PATHS = 8,
    LONGEST = 6,
    OWN_STACK = 1 << 20,
};

struct step {
    const char *name;
    void (*run)(const struct step *next);
};

static unsigned seed;
static const struct step *resumed;
static char fiber_stack[OWN_STACK], signal_stack[OWN_STACK];

#define GO(next) ((next)->run((next) + 1))

static APART void plain(const struct step *next)
{
    GO(next);
}

static APART void varying(const struct step *next)
{
    KEEP(alloca(16 + (size_t)rand_r(&seed) % 2000));
    GO(next);
}

static APART void large(const struct step *next)
{
    char room[70000];
    memset(room, 1, sizeof room);
    KEEP(room);
    GO(next);
}

static APART void untouched(const struct step *next)
{
    char room[20000];
    KEEP(room);
    GO(next);
}

static APART void in_fiber(void)
{
    const struct step *next = resumed;
    GO(next);
}

static APART void to_fiber(const struct step *next)
{
    static ucontext_t home, away;
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = sizeof fiber_stack};
    away.uc_link = &home;
    makecontext(&away, in_fiber, 0);
    resumed = next + 1;
    swapcontext(&home, &away);
    KEEP(next);
}

static APART void in_handler(int number)
{
    (void)number;
    const struct step *next = resumed;
    GO(next);
}

static APART void to_handler(const struct step *next)
{
    resumed = next + 1;
    raise(SIGUSR1);
    KEEP(next);
}

/* Even paths last long and odd ones a moment, so that a guess goes to the former. */
#define ENDS(n)                                                \
    static APART void root##n(const struct step *next)         \
    {                                                          \
        GO(next);                                              \
    }                                                          \
    static APART void leaf##n(const struct step *next)         \
    {                                                          \
        for (int i = 0; i < ((n) % 2 ? 300000 : 6000000); i++) \
            KEEP(next);                                        \
        usleep((n) % 2 ? 100 : 3000);                          \
        KEEP(next);                                            \
    }
#define EACH_PATH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define STEP(function) ((struct step){#function, function})
#define ROOT(n) STEP(root##n),
#define LEAF(n) STEP(leaf##n),
EACH_PATH(ENDS)

int main(int count, char **words)
{
    const struct step roots[] = {EACH_PATH(ROOT)}, leaves[] = {EACH_PATH(LEAF)};
    const struct step middles[] = {STEP(plain), STEP(varying), STEP(large), STEP(untouched)};
    struct step paths[PATHS][LONGEST + 1] = {0};
    seed = count > 1 ? (unsigned)strtoul(words[1], NULL, 10) : 0;
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler, .sa_flags = SA_ONSTACK}, NULL);
    for (int i = 0; i < PATHS; i++) {
        struct step *step = paths[i];
        *step++ = roots[i];
        *step++ = middles[rand_r(&seed) % 2];
        if (i >= 4) {
            *step++ = i < 6 ? STEP(to_fiber) : STEP(to_handler);
            *step++ = (struct step){.name = i < 6 ? "in_fiber" : "in_handler"};
        }
        *step++ = middles[i < 2 ? 2 : rand_r(&seed) % 4];
        *step = leaves[i];
        for (step = paths[i]; step->name; step++)
            printf(" %s", step->name);
        puts("");
    }
    for (int round = 0; round < 8; round++) {
        for (int i = 0; i < PATHS; i++)
            GO(paths[i]);
    }
    return 0;
}
