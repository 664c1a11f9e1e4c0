/* More planted causes. These were written once the rules had been fixed, to test those fairly. */
#include "scene.h"

#include <dirent.h>
#include <regex.h>
#include <sched.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/stat.h>

PIKES_PROVIDER(store, "Test-Store");

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile int stop, queued;
static int pair[2];

/* clang-format off */
OWN void tidy_up(void) { SPIN(200); }
OWN void validate(void) { SPIN(700); }

OWN int count_paths(int depth) { SPIN(8); return depth ? count_paths(depth - 1) ^ (count_paths(depth - 1) + 1) ^ (int)mixed : 1; }
OWN void recursion(void) { mixed += (unsigned)count_paths(13); TIMES(40) validate(); }

OWN void match_rule(void)
{
    regex_t rule;
    CHECK(regcomp(&rule, "^([a-z]+\\.)*[a-z]{2,12}(/[0-9]{1,9})+$", REG_EXTENDED) == 0);
    mixed += (unsigned)regexec(&rule, "shop.example/12/34", 0, NULL, 0);
    regfree(&rule);
}
OWN void recompiles(void) { TIMES(150) { TIMES(30) match_rule(); tidy_up(); } }

OWN void burn(int microseconds) { SPIN(microseconds); }
OWN void resize_image(void) { burn(4000); mixed++; }
OWN void add_border(void) { burn(300); mixed++; }
OWN void add_caption(void) { burn(300); mixed++; }
OWN void shared_helper(void) { TIMES(50) { resize_image(); add_border(); add_caption(); } }

OWN void find_duplicates(void) { SPIN(1500); }
OWN void modest(void) { TIMES(80) { find_duplicates(); validate(); tidy_up(); burn(500); } }

OWN void await_flag(void) { while (!stop) mixed++; }
OWN void *flag_setter(void *unused) { usleep(400000); stop = 1; return unused; }
OWN void busy_wait(void) { pthread_create(&(pthread_t){0}, NULL, flag_setter, NULL); await_flag(); mixed++; }

OWN void probe_settings(void) { struct stat status; TIMES(20) CHECK(stat("/usr/lib/../lib/../lib/absent", &status) != 0); }
OWN void stat_storm(void) { TIMES(5000) { probe_settings(); SPIN(5); } }

OWN void list_folder(void) { DIR *folder = opendir("/usr/bin"); while (readdir(folder)) mixed++; closedir(folder); }
OWN void *scanner(void *unused) { TIMES(500) list_folder(); return unused; }
OWN void rescans(void) { run_threads(1, scanner); }

OWN void append_journal(int fd) { static char page[4096]; CHECK(write(fd, page, sizeof page) > 0); }
OWN void *journal_writer(void *unused)
{
    int fd = open(".", O_TMPFILE | O_WRONLY | O_DSYNC, 0600);
    TIMES(400) { append_journal(fd); SPIN(30); }
    return unused;
}
OWN void synchronous_writes(void) { run_threads(1, journal_writer); }

OWN void poll_status(void) { select(0, NULL, NULL, NULL, &(struct timeval){0, 10000}); mixed++; }
OWN void select_sleep(void) { TIMES(40) { validate(); poll_status(); } }

OWN void warm_up(void) { nanosleep(&(struct timespec){0, 500000000}, NULL); mixed++; }
OWN void one_long_sleep(void) { warm_up(); TIMES(60) validate(); }

OWN void limit_rate(void) { usleep(8000); mixed++; }
OWN void *job_runner(void *unused)
{
    for (;; limit_rate(), tidy_up()) {
        pthread_mutex_lock(&mutex);
        while (!queued)
            pthread_cond_wait(&changed, &mutex);
        queued--;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}
OWN void pool_sleeps(void)
{
    TIMES(2) pthread_create(&(pthread_t){0}, NULL, job_runner, NULL);
    pthread_mutex_lock(&mutex);
    queued = 100;
    pthread_cond_broadcast(&changed);
    while (queued)
        pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
}

OWN void save_snapshot(void) { pthread_mutex_lock(&mutex); usleep(25000); pthread_mutex_unlock(&mutex); mixed++; }
OWN void *saver(void *unused) { while (!stop) { save_snapshot(); usleep(2000); } return unused; }
OWN void get_item(void) { pthread_mutex_lock(&mutex); mixed++; pthread_mutex_unlock(&mutex); mixed++; }
OWN void main_locked_out(void)
{
    pthread_create(&(pthread_t){0}, NULL, saver, NULL);
    TIMES(40) { get_item(); validate(); usleep(1000); }
}

OWN void update_totals(void) { pthread_mutex_lock(&mutex); SPIN(400); pthread_mutex_unlock(&mutex); mixed++; }
OWN void *counter(void *unused) { TIMES(120) { update_totals(); SPIN(20); } return unused; }
OWN void one_big_lock(void) { run_threads(6, counter); }

OWN void lock_spool(int fd) { CHECK(flock(fd, LOCK_EX) == 0); }
OWN void file_lock(void)
{
    char name[] = "spool-XXXXXX";
    int held = mkstemp(name), own = open(name, O_RDONLY);
    CHECK(unlink(name) == 0 && flock(held, LOCK_EX) == 0);
    if (fork() == 0) {
        usleep(500000);
        _exit(0);
    }
    close(held);
    lock_spool(own);
    tidy_up();
}

OWN void simulate_cell(void) { SPIN(15000); }
OWN void many_processes(void)
{
    TIMES(16) {
        if (fork() == 0) {
            simulate_cell();
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        mixed++;
}

OWN void log_session(void) { static void *last; void **entry = malloc(200); memset(entry, 1, 200); *entry = last; last = entry; mixed += (unsigned long)last; }
OWN void *session_keeper(void *unused) { TIMES(100) { TIMES(2500) log_session(); usleep(3000); } return unused; }
OWN void small_blocks(void) { run_threads(1, session_keeper); }

OWN void map_tile(void)
{
    char *tile = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int at = 0; at < 1 << 20; at += 4096)
        tile[at] = 1;
}
OWN void mappings_grow(void) { TIMES(80) { map_tile(); validate(); validate(); rest(); } }

OWN void look_up_host(void) { FILE *out = popen("sleep 0.1; echo found", "r"); CHECK(fgetc(out) == 'f'); pclose(out); mixed++; }
OWN void repeated_child(void) { TIMES(4) { look_up_host(); validate(); } }

OWN void compress_logs(void)
{
    pid_t child;
    char *words[] = {"awk", "BEGIN { for (i = 0; i < 5000000; i++) sum += i }", NULL};
    CHECK(posix_spawnp(&child, *words, NULL, NULL, words, environ) == 0 && waitpid(child, NULL, 0) > 0);
}
OWN void busy_child(void) { validate(); compress_logs(); tidy_up(); }

OWN void query_backend(void)
{
    char byte = 0;
    CHECK(send(pair[0], &byte, 1, 0) == 1 && poll(&(struct pollfd){pair[0], POLLIN, 0}, 1, 9000) == 1);
    CHECK(recv(pair[0], &byte, 1, 0) == 1);
}
OWN void *front_end(void *unused) { TIMES(30) { query_backend(); tidy_up(); } return unused; }
OWN void slow_backend(void)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    if (fork() == 0) {
        close(pair[0]);
        for (char byte; recv(pair[1], &byte, 1, 0) == 1; send(pair[1], &byte, 1, 0))
            usleep(15000);
        _exit(0);
    }
    run_threads(1, front_end);
}

OWN void rehash(void) { SPIN(9000); }
OWN void *inserter(void *unused)
{
    TIMES(200) {
        PIKES_SCOPE(store, "Insert");
        validate();
        if (turn % 40 == 9)
            rehash();
    }
    return unused;
}
OWN void regions_on_threads(void) { run_threads(2, inserter); }

OWN void read_cold_row(void) { poll(NULL, 0, 25); mixed++; }
OWN void regions_miss(void)
{
    TIMES(150) {
        PIKES_SCOPE(store, "Get");
        tidy_up();
        if (turn % 25 == 3)
            read_cold_row();
        validate();
    }
}

#define STEP(name) OWN void name(void) { SPIN(600); }
STEP(load) STEP(scale) STEP(rotate) STEP(tint) STEP(crop) STEP(keep)
OWN void convert(void) { load(); scale(); rotate(); tint(); crop(); keep(); mixed++; }
OWN void balanced(void) { TIMES(80) convert(); }
OWN void steady_regions(void) { TIMES(80) { PIKES_SCOPE(store, "Convert"); convert(); } }
OWN void *light_locker(void *unused) { TIMES(40) { convert(); get_item(); } return unused; }
OWN void quiet_lock(void) { run_threads(2, light_locker); }
OWN void steady_memory(void) { char *table = calloc(1, 4 << 20); memset(table, 1, 4 << 20); TIMES(60) convert(); free(table); }
OWN void serve_clients(void) { CHECK(pipe(pair) == 0); TIMES(10) { poll(&(struct pollfd){pair[0], POLLIN, 0}, 1, 40); load(); } }
/* clang-format on */

static const struct planted_case cases[] = {
    {"recursion", "count_paths", recursion},
    {"recompiles", "match_rule", recompiles},
    {"shared-helper", "resize_image", shared_helper},
    {"modest", "find_duplicates", modest},
    {"busy-wait", "await_flag", busy_wait},
    {"stat-storm", "probe_settings", stat_storm},
    {"rescans", "list_folder", rescans},
    {"synchronous-writes", "append_journal", synchronous_writes},
    {"select-sleep", "poll_status", select_sleep},
    {"one-long-sleep", "warm_up", one_long_sleep},
    {"pool-sleeps", "limit_rate", pool_sleeps},
    {"main-locked-out", "save_snapshot", main_locked_out},
    {"one-big-lock", "update_totals", one_big_lock},
    {"file-lock", "lock_spool", file_lock},
    {"many-processes", "simulate_cell", many_processes},
    {"small-blocks", "log_session", small_blocks},
    {"mappings-grow", "map_tile", mappings_grow},
    {"repeated-child", "look_up_host", repeated_child},
    {"busy-child", "compress_logs", busy_child},
    {"slow-backend", "query_backend", slow_backend},
    {"regions-on-threads", "rehash", regions_on_threads},
    {"regions-miss", "read_cold_row", regions_miss},
    {"balanced", "-", balanced},
    {"steady-regions", "-", steady_regions},
    {"quiet-lock", "-", quiet_lock},
    {"steady-memory", "-", steady_memory},
    {"serve-clients", "-", serve_clients},
    {NULL, NULL, NULL},
};

int main(int count, char **words)
{
    return count < 2 || run_case(cases, words[1]);
}
