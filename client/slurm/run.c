#include "client/slurm/run.h"

#include <signal.h>
#include <string.h>

#include "client/commands/shared/nodelist.h"
#include "client/slurm/choice.h"
#include "client/slurm/held_lease.h"
#include "common/api/lease/placement_json.h"
#include "common/os/clock.h"

enum { FIRST_LOOK_MS = 100, LOOK_MOST_MS = 10000, LOOK_FAILURES = 5, ASK_AGAIN_MS = 1000, CHANGES_MAX = 3 };

/* The job's cgroup is known only once it runs, and only on its hosts. */
enum search { SEARCH_JOB, SEARCH_WITHDRAWAL, SEARCH_CGROUP, SEARCH_OVER };

struct slurm_run {
    struct held_lease held_lease;
    struct slurm_job job;
    sigset_t signals;
    struct child srun, asking, signalling;
    enum search search;
    int64_t look_ms, look_at_ms;
    int64_t submitted_ms, wait_until_ms;
    int failures;
    uint32_t number;               /* Slurm's, once the job runs. */
    struct slurm_progress pending; /* The last that was seen of a job that is being withdrawn. */
    bool told_to_end;
};

static void hold_signals(sigset_t *set)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    sigemptyset(set);
    for (size_t i = 0; i < LENGTH(numbers); i++) {
        struct sigaction was;
        /* A signal that is ignored, as under nohup, stays so. */
        if (sigaction(numbers[i], NULL, &was) == 0 && was.sa_handler != SIG_IGN)
            sigaddset(set, numbers[i]);
    }
    sigaddset(set, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, set, NULL);
}

static int start(struct child *child, argument_list words, const argument_list *variables, struct error *err)
{
    int result = child_start(child, &words, variables, err);
    arguments_free(&words);
    return result;
}

/* srun answers SIGTERM, SIGHUP and SIGQUIT by killing the job, so the first of them goes through scancel. */
static void pass_on(struct slurm_run *r, int number, bool from_terminal)
{
    bool ends = number != SIGUSR1 && number != SIGUSR2, again = ends && r->told_to_end;
    struct error err;
    r->told_to_end |= ends;
    if (again)
        kill(r->srun.pid, SIGTERM);
    else if (from_terminal && number != SIGHUP) /* srun has received this signal too. */
        return;
    else if (!ends || number == SIGINT || !r->number ||
             start(&r->signalling, slurm_signal_words(r->number, number), NULL, &err) < 0)
        kill(r->srun.pid, number);
}

static void give_up_search(struct slurm_run *r, const char *why)
{
    struct phrase first = phrase_of("%.*s", (int)strcspn(why, "\n"), why);
    text_make_plain(first.text);
    complain(STATUS_DONE,
             "the job's use is not attributed to lease %s, so its hosts count it as other load: %s",
             r->held_lease.ticket.id, first.text);
    r->search = SEARCH_OVER;
}

static void look_later(struct slurm_run *r)
{
    r->look_ms = r->look_ms ? LESSER(2 * r->look_ms, LOOK_MOST_MS) : FIRST_LOOK_MS;
    r->look_at_ms = clock_boot_ms() + r->look_ms;
}

/* A job that Slurm does not start is withdrawn, so that its lease does not keep the hosts from others. */
static void take_progress(struct slurm_run *r, struct slurm_progress progress)
{
    int64_t now_ms = clock_boot_ms();
    if (progress.number && !progress.is_pending) {
        r->number = progress.number;
        r->search = SEARCH_CGROUP;
        r->held_lease.job_ends_ms = r->job.limit_ms ? now_ms + r->job.limit_ms : 0;
    } else if (progress.number && now_ms >= r->wait_until_ms &&
               now_ms >= r->submitted_ms + slurm_patience_ms(progress.reason.text)) {
        r->pending = progress;
        r->search = SEARCH_WITHDRAWAL;
    } else {
        look_later(r);
    }
}

static void take_answer(struct slurm_run *r, int status, const char *answer)
{
    struct error err;
    char cgroup[CGROUP_SIZE];
    if (r->search == SEARCH_WITHDRAWAL) {
        /* srun now ends, unless the job has started just in time. */
        r->search = SEARCH_JOB;
        r->look_ms = 0;
        look_later(r);
    } else if (status && r->search == SEARCH_CGROUP && ++r->failures == LOOK_FAILURES) {
        /* Asking fails too when the job has just ended, and then there is nothing to report. */
        give_up_search(r, answer[0] ? answer : "Slurm did not say where it runs");
    } else if (status) {
        look_later(r);
    } else if (r->search == SEARCH_JOB) {
        take_progress(r, slurm_progress_read(answer));
    } else if (slurm_job_cgroup(answer, r->job.n_nodes, cgroup, &err) < 0) {
        give_up_search(r, err.text);
    } else {
        held_lease_tie(&r->held_lease, cgroup);
        r->search = SEARCH_OVER;
    }
}

static argument_list question_of(const struct slurm_run *r)
{
    if (r->search == SEARCH_WITHDRAWAL)
        return slurm_withdraw_words(r->pending.number);
    return r->search == SEARCH_JOB ? slurm_find_words(&r->job) : slurm_cgroup_words(&r->job, r->number);
}

static bool wants_to_ask(const struct slurm_run *r)
{
    return r->search != SEARCH_OVER && !r->asking.pid && !r->told_to_end;
}

static void search(struct slurm_run *r)
{
    SCOPED(buf_free) struct buf answer = {0};
    struct error err;
    int status;
    if (child_ended(&r->asking, &status, &answer))
        take_answer(r, status, buf_text(&answer));
    if (wants_to_ask(r) && clock_boot_ms() >= r->look_at_ms &&
        start(&r->asking, question_of(r), NULL, &err) < 0)
        give_up_search(r, err.text);
}

static int supervise(struct slurm_run *r)
{
    int status, sent;
    look_later(r);
    while (!child_ended(&r->srun, &status, NULL)) {
        if (child_ended(&r->signalling, &sent, NULL) && sent)
            kill(r->srun.pid, SIGTERM);
        search(r);
        held_lease_renew_if_due(&r->held_lease);
        siginfo_t info;
        int number = child_await(
            &r->signals, LESSER(r->held_lease.due_ms, wants_to_ask(r) ? r->look_at_ms : NEVER), &info);
        if (number)
            pass_on(r, number, info.si_code == SI_KERNEL);
    }
    child_stop(&r->asking);
    child_stop(&r->signalling);
    return status;
}

static argument_list variables_of(const struct slurm_run *r)
{
    argument_list variables = slurm_run_variables(&r->job);
    arguments_add(&variables, "OGIVE_LEASE_ID=%s", r->held_lease.ticket.id);
    arguments_add(&variables, "SLURM_EXIT_ERROR=%d", STATUS_OWN_FAILURE);
    return variables;
}

static int run_on_lease(struct slurm_run *r, struct client *c)
{
    struct error err;
    argument_list variables = variables_of(r);
    int started = start(&r->srun, slurm_run_words(&r->job), &variables, &err);
    arguments_free(&variables);
    if (started < 0)
        return client_fail(c, STATUS_OWN_FAILURE, "%s", err.text);
    c->json = false; /* From here on, stdout is the job's. */
    r->submitted_ms = clock_boot_ms();
    int status = supervise(r);
    if (status == STATUS_OWN_FAILURE && r->pending.number && !r->number && !r->told_to_end)
        complain(
            status,
            "Slurm did not start the job on %.200s, for the reason '%s', so it is withdrawn and lease %s is "
            "given back; --wait lets it stay in Slurm's queue for longer",
            r->job.nodes, r->pending.reason.text, r->held_lease.ticket.id);
    return status;
}

static void set_demand(struct slurm_job *job, const struct job_options *o, struct demand d)
{
    const struct invocation *v = &o->job.invocation;
    struct command_line command = d.implementation < v->n_commands
                                      ? v->commands[d.implementation]
                                      : (struct command_line){v->arguments, v->n_arguments};
    job->demand = d;
    job->limit_ms = o->job.request.purpose == PURPOSE_OPEN_JOB ? 0 : d.duration_ms;
    job->arguments = command.arguments;
    job->n_arguments = command.n_arguments;
}

static bool is_as_chosen(const struct reply *granted, const struct slurm_choice *choice)
{
    VEC_EACH (place, &granted->places)
        if (!slurm_choice_has(choice, place))
            return false;
    return true;
}

/* Leases hosts that Slurm can use. Returns a status, or STATUS_SIGNALLED plus a signal, and has reported
 * anything but a refusal that is not the `last`. If another has just taken the chosen hosts, it sets
 * `changed` in place of reporting that, unless it is NULL. */
static int try_lease(struct slurm_run *r, struct client *c, const struct job_options *o, bool last,
                     bool *changed)
{
    SCOPED(reply_free) struct reply matched = {0};
    int status = held_lease_match(c, o, last, &matched);
    if (status != STATUS_DONE)
        return status;
    struct query q = {.op = OP_MATCH, .request = &o->job.request};
    set_demand(&r->job, o, placement_request(&q, &matched, &(const char *){NULL}).demand);
    SCOPED(slurm_choice_free) struct slurm_choice choice = {.signals = &r->signals};
    status = slurm_choose(&choice, r->job, &matched);
    if (choice.signal)
        return STATUS_SIGNALLED + choice.signal;
    if (status == STATUS_FAILED || (status == STATUS_REFUSED && last)) {
        client_fail(c, status, "%s", choice.refusal.text);
        fputs(buf_text(&choice.details), stderr);
    }
    if (status != STATUS_DONE)
        return status;
    r->job.declares_memory = choice.declares_memory;
    status = held_lease_begin(&r->held_lease, c, o, last && !changed, &matched, &choice);
    if (status == STATUS_DONE && !is_as_chosen(&r->held_lease.granted, &choice))
        return client_fail(c, STATUS_FAILED,
                           "the lease fell to other hosts than Slurm can use; try again, or narrow the "
                           "choice with --site or --label");
    if (changed)
        *changed = status == STATUS_REFUSED;
    return status;
}

/* Returns 0, or what to exit with. */
static int lease(struct slurm_run *r, struct client *c, const struct job_options *o)
{
    int changes = 0;
    for (int64_t pause_ms = ASK_AGAIN_MS;; pause_ms = LESSER(pause_ms * 3 / 2, LOOK_MOST_MS)) {
        int64_t now_ms = clock_boot_ms();
        bool last = now_ms >= r->wait_until_ms, changed = false;
        int status = try_lease(r, c, o, last, changes < CHANGES_MAX ? &changed : NULL);
        changes += changed && last;
        if (status > STATUS_SIGNALLED)
            return status;
        if (status != STATUS_DONE && (status != STATUS_REFUSED || (last && !changed)))
            return STATUS_OWN_FAILURE;
        int64_t until_ms = status == STATUS_DONE ? 0 : LESSER(now_ms + pause_ms, r->wait_until_ms);
        int number;
        while (!(number = child_await(&r->signals, until_ms, &(siginfo_t){0})) && clock_boot_ms() < until_ms)
            continue;
        if (number || status == STATUS_DONE)
            return number ? STATUS_SIGNALLED + number : 0;
    }
}

static const char *unsupported(const struct job_options *o)
{
    const struct job *job = &o->job;
    if (o->inputs.n || o->exclude.n || o->outputs.n)
        return o->inputs.n ? "--in" : o->exclude.n ? "--exclude" : "--out";
    if (job->invocation.files.checkpoint.size)
        return "--checkpoint";
    return job->array                        ? "--array"
           : job->retries                    ? "--retries"
           : job->invocation.image.size      ? "--image"
           : job->invocation.terminal.rows   ? "--pty"
           : job->queue.n_after              ? "--after"
           : job->queue.priority             ? "--priority"
           : job->queue.idempotent           ? "--idempotent"
           : job->request.timing.deadline_ms ? "--deadline"
                                             : NULL;
}

int slurm_run(struct client *c, struct job_options *o, const argument_list *options)
{
    if (unsupported(o))
        return client_fail(c, STATUS_OWN_FAILURE,
                           "%s is for jobs that Ogive runs itself, and not for --via slurm", unsupported(o));
    struct phrase name = phrase_of("ogive-%s", o->ticket.id);
    struct slurm_run r = {.job = {.name = name.text,
                                  .n_nodes = o->job.request.count,
                                  .workdir = o->job.invocation.workdir,
                                  .options = options,
                                  .environment = o->environment.items,
                                  .n_environment = o->environment.n},
                          .wait_until_ms = clock_boot_ms() + o->job.wait_ms};
    hold_signals(&r.signals);
    int status = lease(&r, c, o);
    if (!status) {
        SCOPED(buf_free) struct buf nodes = {0};
        nodelist_of_reply(&r.held_lease.granted, &nodes);
        r.job.nodes = buf_text(&nodes);
        set_demand(&r.job, o, r.held_lease.demand);
        status = run_on_lease(&r, c);
    }
    held_lease_end(&r.held_lease);
    return status;
}
