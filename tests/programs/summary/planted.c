/* Programs with one planted cause each, and some with none. The rules were written with these. */
#include "scene.h"

#include <sched.h>

PIKES_PROVIDER(shop, "Test-Shop");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int is_over;

/* clang-format off */
OWN void checksum_rows(void) { SPIN(3000); }
OWN void format_row(void) { SPIN(300); }
OWN void hot(void) { TIMES(80) { checksum_rows(); format_row(); } }

OWN void blur_tile(void) { SPIN(250000); }
OWN void *tile_worker(void *unused) { blur_tile(); return unused; }
OWN void hot_worker(void) { run_threads(1, tile_worker); }

OWN void score_moves(void) { SPIN(1000); }
OWN void *searcher(void *unused) { while (!is_over) score_moves(); return unused; }
OWN void hot_under_sleeping_main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, searcher, NULL);
    usleep(600000);
    is_over = 1;
    pthread_join(thread, NULL);
}

OWN void shift_queue(char *queue) { memmove(queue, queue + 64, 1 << 20); mixed += (unsigned)*queue; }
OWN void hot_library(void) { char *queue = calloc(2, 1 << 20); TIMES(6000) shift_queue(queue); }

OWN void put_byte(int fd) { CHECK(write(fd, "x", 1) == 1); }
OWN void small_writes(void) { int fd = open("/dev/null", O_WRONLY); TIMES(400000) put_byte(fd); }

OWN void make_key(int fd) { static char key[1 << 18]; CHECK(read(fd, key, sizeof key) > 0); }
OWN void random_bytes(void)
{
    int fd = open("/dev/urandom", O_RDONLY);
    TIMES(300) { make_key(fd); format_row(); }
}

OWN void use_scratch(void)
{
    char *scratch = mmap(NULL, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int at = 0; at < 4 << 20; at += 4096)
        scratch[at] = 1;
    CHECK(munmap(scratch, 4 << 20) == 0);
}
OWN void page_faults(void) { TIMES(100) use_scratch(); }

OWN void commit_record(int fd) { CHECK(write(fd, "record\n", 7) == 7 && fdatasync(fd) == 0); }
OWN void flushes(void)
{
    int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
    TIMES(500) { commit_record(fd); SPIN(20); }
}

OWN void back_off(void) { CHECK(usleep(15000) == 0); }
OWN void sleeps(void) { TIMES(30) { format_row(); back_off(); } }

OWN void sleep_ms(int length) { CHECK(usleep(1000 * (unsigned)length) == 0); }
OWN void throttle_upload(void) { sleep_ms(12); mixed++; }
OWN void *uploader(void *unused) { TIMES(40) { format_row(); throttle_upload(); } return unused; }
OWN void worker_sleeps(void) { run_threads(2, uploader); }

OWN void rebuild_index(void) { pthread_mutex_lock(&lock); SPIN(8000); pthread_mutex_unlock(&lock); mixed++; }
OWN void look_up(void) { pthread_mutex_lock(&lock); SPIN(5); pthread_mutex_unlock(&lock); mixed++; }
OWN void *index_user(void *number)
{
    for (int turn = 0; !is_over; turn++) {
        number ? look_up() : rebuild_index();
        usleep(300);
        is_over |= !number && turn == 35;
    }
    return NULL;
}
OWN void lock_holder_runs(void) { run_threads(4, index_user); }

OWN void write_audit(void) { pthread_mutex_lock(&lock); usleep(4000); pthread_mutex_unlock(&lock); mixed++; }
OWN void *audited(void *unused) { TIMES(30) { write_audit(); format_row(); } return unused; }
OWN void lock_holder_sleeps(void) { run_threads(4, audited); }

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
OWN void reload_table(void) { pthread_rwlock_wrlock(&table); usleep(20000); pthread_rwlock_unlock(&table); mixed++; }
OWN void read_table(void) { pthread_rwlock_rdlock(&table); SPIN(10); pthread_rwlock_unlock(&table); mixed++; }
OWN void *table_user(void *number)
{
    for (int turn = 0; !is_over; turn++) {
        number ? read_table() : reload_table();
        usleep(500);
        is_over |= !number && turn == 20;
    }
    return NULL;
}
OWN void writer_holds(void) { run_threads(4, table_user); }

OWN void trace_rays(void) { SPIN(40000); }
OWN void *ray_worker(void *unused) { trace_rays(); return unused; }
OWN void crowded(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    run_threads(8, ray_worker);
}

OWN void remember_reply(void) { char *reply = malloc(1 << 16); memset(reply, 1, 1 << 16); mixed += (unsigned long)reply; }
OWN void grows(void) { TIMES(100) { TIMES(10) remember_reply(); format_row(); usleep(4000); } }

OWN void run_converter(void) { CHECK(system("sleep 0.5") == 0); }
OWN void slow_command(void) { format_row(); run_converter(); format_row(); }

OWN void pack_archive(void) { SPIN(250000); }
OWN void slow_fork(void)
{
    if (fork() == 0) {
        pack_archive();
        _exit(0);
    }
    CHECK(wait(NULL) > 0);
}

static int ends[2];
OWN void *far_server(void *unused)
{
    for (char byte; read(ends[1], &byte, 1) == 1;) {
        usleep(10000);
        CHECK(write(ends[1], &byte, 1) == 1);
    }
    return unused;
}
OWN void fetch_price(void) { char byte = 0; CHECK(write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1); }
OWN void slow_peer(void)
{
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pthread_create(&(pthread_t){0}, NULL, far_server, NULL);
    TIMES(40) { fetch_price(); format_row(); }
}

OWN void send_frame(void) { static char frame[1 << 16]; CHECK(write(ends[1], frame, sizeof frame) > 0); }
OWN void full_pipe(void)
{
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        static char block[1 << 16];
        for (close(ends[1]); read(ends[0], block, sizeof block) > 0;)
            usleep(10000);
        _exit(0);
    }
    TIMES(40) { send_frame(); format_row(); }
}

OWN void evict_all(void) { SPIN(12000); }
OWN void answer(void) { SPIN(700); }
OWN void rare_work(void)
{
    TIMES(300) {
        PIKES_SCOPE(shop, "Request");
        answer();
        if (turn % 30 == 7)
            evict_all();
    }
}

OWN void reconnect(void) { CHECK(usleep(30000) == 0); }
OWN void rare_sleep(void)
{
    TIMES(300) {
        PIKES_SCOPE(shop, "Request");
        answer();
        if (turn % 50 == 7)
            reconnect();
    }
}

static sem_t made;
OWN void decode_block(void) { SPIN(5000); }
OWN void *decoder(void *unused) { TIMES(50) { decode_block(); sem_post(&made); } return unused; }
OWN void slow_producer(void)
{
    sem_init(&made, 0, 0);
    pthread_create(&(pthread_t){0}, NULL, decoder, NULL);
    TIMES(50) { sem_wait(&made); format_row(); }
}

#define STAGE(name) OWN void name(void) { SPIN(500); }
STAGE(lex) STAGE(parse) STAGE(bind_names) STAGE(check) STAGE(lower) STAGE(fold) STAGE(place) STAGE(emit)
OWN void compile(void) { lex(); parse(); bind_names(); check(); lower(); fold(); place(); emit(); mixed++; }
OWN void even(void) { TIMES(70) compile(); }
OWN void *compiler(void *unused) { TIMES(40) compile(); return unused; }
OWN void even_threads(void) { run_threads(2, compiler); }
OWN void idle_server(void) { int fd = epoll_create1(0); TIMES(10) { epoll_wait(fd, &(struct epoll_event){0}, 1, 40); lex(); } }
OWN void one_stall(void) { epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 1200); PIKES_SCOPE(shop, "Request"); TIMES(4) reconnect(); }
OWN void brief(void) { compile(); mixed++; }
OWN void even_child(void) { TIMES(60) compile(); CHECK(system("true") == 0); }
/* clang-format on */

static const struct planted_case cases[] = {
    {"hot", "checksum_rows", hot},
    {"hot-worker", "blur_tile", hot_worker},
    {"hot-under-sleeping-main", "score_moves", hot_under_sleeping_main},
    {"hot-library", "shift_queue", hot_library},
    {"small-writes", "put_byte", small_writes},
    {"random-bytes", "make_key", random_bytes},
    {"page-faults", "use_scratch", page_faults},
    {"flushes", "commit_record", flushes},
    {"sleeps", "back_off", sleeps},
    {"worker-sleeps", "throttle_upload", worker_sleeps},
    {"lock-holder-runs", "rebuild_index", lock_holder_runs},
    {"lock-holder-sleeps", "write_audit", lock_holder_sleeps},
    {"writer-holds", "reload_table", writer_holds},
    {"crowded", "trace_rays", crowded},
    {"grows", "remember_reply", grows},
    {"slow-command", "run_converter", slow_command},
    {"slow-fork", "pack_archive", slow_fork},
    {"slow-peer", "fetch_price", slow_peer},
    {"full-pipe", "send_frame", full_pipe},
    {"rare-work", "evict_all", rare_work},
    {"rare-sleep", "reconnect", rare_sleep},
    {"one-stall", "reconnect", one_stall},
    {"slow-producer", "decode_block", slow_producer},
    {"even", "-", even},
    {"even-threads", "-", even_threads},
    {"idle-server", "-", idle_server},
    {"brief", "-", brief},
    {"even-child", "-", even_child},
    {NULL, NULL, NULL},
};

int main(int count, char **words)
{
    return count < 2 || run_case(cases, words[1]);
}
