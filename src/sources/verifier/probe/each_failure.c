/* Runs the trials of --each-failure without a recording, and saves only those that go wrong. */
#include "sources/verifier/probe/each_failure.h"

#include "base/linux.h"
#include "base/timestamp.h"
#include "sources/verifier/probe/file.h"
#include "sources/verifier/probe/gaps.h"
#include "sources/verifier/probe/trial.h"
#include "wire/hash.h"

#include <inttypes.h>
#include <stdio.h>

#define POLL_INTERVAL (20 * NS_PER_MS)
#define PROGRESS_INTERVAL (10 * NS_PER_SECOND)
#define LEAST_TIME_LIMIT (5 * NS_PER_SECOND)

enum {
    TIME_LIMIT_FACTOR = 10,
    SHORT_LOG = 256,
};

struct attempt {
    struct trial trial;
    bool has_finding;
    bool has_explained_end; /* a finding says why it crashed or hung */
};

struct campaign {
    struct each_failure *each;
    struct verifier_file file;
    struct replay *replay;
    sigset_t signals, mask_before;
    bool is_interrupted;
    int64_t patience; /* for each trial */
    ARRAY(uint64_t) sites;
    struct map known_sites;
    struct map usual_findings; /* those of the first run */
    struct attempt attempts[EACH_FAILURE_MOST_JOBS];
};

static uint64_t key_of(const struct process_slot *slot, const struct pk_verifier_finding *finding)
{
    uint32_t node = finding->stack ? finding->stack : finding->related[0].stack;
    return pk_hash_word(finding->kind, process_slot_node(slot, node).site);
}

/* What the program loses anyway is no finding, but is remembered like one. */
static pk_error *study_survey(struct campaign *campaign, const struct process_slot *slot)
{
    for (uint32_t i = 1; i < MIN(slot->process->node_count, PK_VERIFIER_NODES); i++) {
        struct pk_verifier_node node = process_slot_node(slot, i);
        if (!node.calls || map_get(&campaign->known_sites, MAP_KEY(node.site)))
            continue;
        TRY_ALLOC(map_put(&campaign->known_sites, MAP_KEY(node.site), campaign));
        TRY_ALLOC(ARRAY_PUSH(&campaign->sites, node.site));
    }
    uint32_t position = 0;
    for (struct pk_verifier_finding *finding;
         (finding = process_slot_next_finding(slot, &position));) {
        uint64_t key = key_of(slot, finding);
        TRY_ALLOC(map_put(&campaign->usual_findings, MAP_KEY(key), campaign));
        finding->is_ready = finding->kind != PK_FINDING_LEAK_ON_FAILURE;
    }
    return NULL;
}

static const struct pk_log_entry *failure_in(const struct process_slot *slot)
{
    return process_slot_find(slot, PK_TABLE_LOGS + PK_LOG_FAULTS, 0);
}

static void describe_end(const struct campaign *campaign, const struct trial *trial,
                         const struct process_slot *slot, struct pk_verifier_finding *finding)
{
    const struct pk_log_entry *failure = failure_in(slot);
    const char *signal_name = signal_abbreviation(trial->ended_by);
    char outcome[64];
    if (trial->is_overdue)
        snprintf(outcome, sizeof outcome, "still running after %.3g s,",
                 (double)campaign->each->time_limit / NS_PER_SECOND);
    else
        snprintf(outcome, sizeof outcome, "ended by SIG%s", signal_name ? signal_name : "RT");
    finding->kind = trial->is_overdue ? PK_FINDING_HANG : PK_FINDING_CRASH_ON_FAILURE;
    snprintf(finding->message, sizeof finding->message, "%s %s %.*s was made to fail", outcome,
             trial->is_overdue ? "once" : "after", (int)sizeof failure->name,
             failure ? failure->name : "a call");
}

/* For a run that ended without a word, as by SIGKILL or with no stack left for a handler. */
static void add_ending(const struct campaign *campaign, const struct trial *trial,
                       const struct process_slot *slot)
{
    const struct pk_log_entry *failure = failure_in(slot);
    uint32_t position = 0;
    for (struct pk_verifier_finding *saved; (saved = process_slot_next_finding(slot, &position));)
        saved->is_ready = false;
    struct pk_verifier_finding *finding = process_slot_add_finding(slot, 1);
    if (!finding)
        return;
    *finding =
        (struct pk_verifier_finding){.count = 1,
                                     .is_ready = true,
                                     .is_fatal = true,
                                     .related = {{failure ? failure->stack : 0, PK_ROLE_FAILED}}};
    describe_end(campaign, trial, slot, finding);
}

/* Leaves only the findings that the failure caused, and says whether there are any. */
static bool study_failure(const struct campaign *campaign, struct attempt *attempt,
                          const struct process_slot *slot)
{
    bool has_any = false;
    uint32_t position = 0;
    for (struct pk_verifier_finding *finding;
         (finding = process_slot_next_finding(slot, &position));) {
        uint64_t key = key_of(slot, finding);
        attempt->has_explained_end |=
            finding->kind != PK_FINDING_LEAK_ON_FAILURE &&
            (!attempt->trial.is_overdue || finding->kind == PK_FINDING_CRASH_ON_FAILURE);
        if (attempt->trial.is_overdue && finding->kind == PK_FINDING_CRASH_ON_FAILURE)
            describe_end(campaign, &attempt->trial, slot, finding);
        else
            finding->is_ready = !map_get(&campaign->usual_findings, MAP_KEY(key));
        has_any |= finding->is_ready;
    }
    return has_any;
}

static pk_error *save(struct campaign *campaign, struct attempt *attempt,
                      const struct process_slot *slot)
{
    const struct segment *segment = &attempt->trial.segment;
    attempt->has_finding = true;
    if (!segment->settings.is_survey)
        slot->process->block_count = 0;
    return verifier_save(&campaign->file.events, segment, slot, clock_now(CLOCK_REALTIME));
}

static pk_error *harvest(struct campaign *campaign, struct attempt *attempt, bool has_ended)
{
    struct trial *trial = &attempt->trial;
    struct segment *segment = &trial->segment;
    struct process_slot suspect = {0};
    for (struct process_slot slot = {0}; segment_next_slot(segment, &slot);) {
        if (!process_slot_is_ready(&slot) || !(has_ended || segment_slot_has_ended(segment, &slot)))
            continue;
        if (segment->settings.is_survey)
            TRY(study_survey(campaign, &slot));
        if (segment->settings.is_survey || study_failure(campaign, attempt, &slot))
            TRY(save(campaign, attempt, &slot));
        if (!has_ended)
            segment_empty_slot(segment, &slot);
        else if (!suspect.next || failure_in(&slot))
            suspect = slot;
    }
    segment_serve(segment);
    TRY(gaps_save(&campaign->file.writer, segment));
    if (!suspect.next || segment->settings.is_survey || attempt->has_explained_end ||
        !(trial->is_overdue || trial->ended_by))
        return NULL;
    /* Its bank may have been detached since. */
    suspect.next--;
    if (!segment_next_slot(segment, &suspect) || !process_slot_is_ready(&suspect))
        return NULL;
    add_ending(campaign, trial, &suspect);
    return save(campaign, attempt, &suspect);
}

/* With no site it is the survey. */
static pk_error *begin(struct campaign *campaign, struct attempt *attempt, uint64_t site)
{
    const struct each_failure *each = campaign->each;
    struct pk_verifier_settings settings = *each->settings;
    settings.is_survey = !site;
    settings.fail_site = site;
    settings.log_size = site ? MIN(settings.log_size, SHORT_LOG) : settings.log_size;
    AUTO_BUFFER struct buffer options = {0};
    buffer_append_string(&options, each->reproduction.options);
    if (site)
        buffer_printf(&options, " --fail-at 0x%" PRIx64, site);
    else
        buffer_append_string(&options, " --fail-probability 0");
    struct reproduction reproduction = {buffer_string(&options), each->reproduction.program};
    TRY(buffer_check(&options));
    int64_t now = clock_now(CLOCK_MONOTONIC);
    *attempt = (struct attempt){.trial.deadline = each->time_limit
                                                      ? now + MIN(each->time_limit, INT64_MAX - now)
                                                      : INT64_MAX};
    attempt->trial.patience = campaign->patience;
    TRY(segment_init(&attempt->trial.segment, &settings, reproduction, clock_now(CLOCK_REALTIME)));
    return trial_start(&attempt->trial, each->command, campaign->replay, &campaign->mask_before,
                       &campaign->file.writer);
}

static void rest(struct campaign *campaign)
{
    int number = sigtimedwait(&campaign->signals, NULL, &(struct timespec){0, POLL_INTERVAL});
    campaign->is_interrupted |= number > 0 && number != SIGCHLD;
}

static pk_error *note(struct campaign *campaign, struct trace_note note)
{
    note.source = "verifier";
    note.program = campaign->each->command[0];
    return writer_note(&campaign->file.writer, &note);
}

static pk_error *survey(struct campaign *campaign)
{
    struct each_failure *each = campaign->each;
    struct attempt *attempt = &campaign->attempts[0];
    int64_t start = clock_now(CLOCK_MONOTONIC);
    TRY(begin(campaign, attempt, 0));
    for (bool has_ended;; rest(campaign)) {
        TRY(trial_poll(&attempt->trial, &has_ended));
        if (has_ended)
            break;
        if (campaign->is_interrupted)
            return error_new("interrupted");
        TRY(harvest(campaign, attempt, false));
    }
    if (attempt->trial.is_overdue)
        return error_new("%s passed the time limit with nothing failing", each->command[0]);
    if (!each->time_limit)
        each->time_limit =
            LEAST_TIME_LIMIT + TIME_LIMIT_FACTOR * (clock_now(CLOCK_MONOTONIC) - start);
    TRY(harvest(campaign, attempt, true));
    /* Those that outlast the first run's patience would do so in every run. */
    if (attempt->trial.has_survivors)
        campaign->patience = 0;
    each->status = attempt->trial.ended_by ? 128 + attempt->trial.ended_by : attempt->trial.status;
    TRY(note(campaign,
             (struct trace_note){.kind = attempt->trial.ended_by ? NOTE_KILLED : NOTE_EXITED,
                                 .number = (uint32_t)(attempt->trial.ended_by ?: each->status)}));
    if (attempt->trial.ended_by) {
        warning_send(&each->notes,
                     "%s is ended by signal %d with nothing failing, so nothing is tried",
                     each->command[0], attempt->trial.ended_by);
        campaign->is_interrupted = true;
    }
    each->sites = campaign->sites.count;
    trial_deinit(&attempt->trial);
    replay_stop_copying(campaign->replay);
    return NULL;
}

static pk_error *tend(struct campaign *campaign, struct attempt *attempt)
{
    bool has_ended;
    TRY(trial_poll(&attempt->trial, &has_ended));
    TRY(harvest(campaign, attempt, has_ended));
    if (has_ended) {
        campaign->each->runs++;
        campaign->each->passed += !attempt->has_finding;
        trial_deinit(&attempt->trial);
    }
    return NULL;
}

static pk_error *fail_each(struct campaign *campaign)
{
    struct each_failure *each = campaign->each;
    int64_t next_note = clock_now(CLOCK_MONOTONIC) + PROGRESS_INTERVAL;
    for (size_t started = 0; each->runs < each->sites && !campaign->is_interrupted;) {
        for (struct attempt *at = campaign->attempts; at < campaign->attempts + each->jobs; at++) {
            if (at->trial.pid)
                TRY(tend(campaign, at));
            if (!at->trial.pid && started < each->sites)
                TRY(begin(campaign, at, campaign->sites.items[started++]));
        }
        if (clock_now(CLOCK_MONOTONIC) >= next_note) {
            warning_send(&each->notes, "%zu of %zu failures tried; Ctrl-C reports on those",
                         each->runs, each->sites);
            next_note += PROGRESS_INTERVAL;
        }
        if (each->runs < each->sites)
            rest(campaign);
    }
    return NULL;
}

static pk_error *conduct(struct campaign *campaign, const char *path)
{
    TRY(verifier_file_init(&campaign->file, path, clock_now(CLOCK_REALTIME)));
    TRY(note(campaign, (struct trace_note){.kind = NOTE_SOURCE}));
    TRY(survey(campaign));
    TRY(fail_each(campaign));
    if (campaign->each->runs == campaign->each->sites)
        return NULL;
    return note(campaign, (struct trace_note){.kind = NOTE_UNOBSERVED,
                                              .reason = "not all of its failures were tried"});
}

pk_error *each_failure_run(struct each_failure *each, const char *path)
{
    static const int watched[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    CLEANUP(replay_deinit) struct replay replay;
    struct campaign campaign = {each, .replay = &replay, .patience = LEAST_TIME_LIMIT};
    TRY(replay_init(&replay));
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&campaign.signals, watched[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &campaign.signals, &campaign.mask_before);
    pk_error *error = conduct(&campaign, path);
    for (size_t i = 0; i < each->jobs; i++)
        trial_deinit(&campaign.attempts[i].trial);
    sigprocmask(SIG_SETMASK, &campaign.mask_before, NULL);
    error = error ? error : verifier_file_finish(&campaign.file);
    verifier_file_deinit(&campaign.file);
    ARRAY_DEINIT(&campaign.sites);
    map_deinit(&campaign.known_sites);
    map_deinit(&campaign.usual_findings);
    return error;
}
