#include "client/slurm/run.h"

#include <signal.h>
#include <string.h>

#include "client/commands/shared/nodelist.h"
#include "client/slurm/held_lease.h"
#include "client/slurm/words.h"
#include "common/os/clock.h"

enum { FIRST_LOOK_MS = 100, LOOK_MOST_MS = 10000, ASK_AGAIN_MS = 1000, LOOK_FAILURES = 5, SINFO_MS = 10000 };

/* The job's cgroup is known only once it runs, and only on its hosts. */
enum search { SEARCH_JOB, SEARCH_CGROUP, SEARCH_OVER };

struct slurm_run {
    struct held_lease held_lease;
    struct slurm_job job;
    sigset_t signals;
    struct child srun, asking, signalling;
    enum search search;
    int64_t look_ms, look_at_ms;
    int failures;
    uint32_t number; /* Slurm's, once the job runs. */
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

/* Returns a signal other than a child's end, or 0. */
static int await(const struct slurm_run *r, int64_t until_ms, siginfo_t *info)
{
    /* This timeout stops while the machine is suspended, but the lease's time runs on. */
    int64_t ms = LESSER(GREATER(until_ms - clock_boot_ms(), 0), MINUTE_MS);
    int number = sigtimedwait(&r->signals, info, &(struct timespec){ms / 1000, ms % 1000 * 1000000});
    return number > 0 && number != SIGCHLD ? number : 0;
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

static void take_answer(struct slurm_run *r, int status, const char *answer)
{
    struct error err;
    char cgroup[CGROUP_SIZE];
    /* Asking fails too when the job has just ended, and then there is nothing to report. */
    if (status && ++r->failures == LOOK_FAILURES) {
        give_up_search(r, answer[0] ? answer : "Slurm did not say where it runs");
    } else if (status || (r->search == SEARCH_JOB && !(r->number = slurm_running_job(answer)))) {
        look_later(r);
    } else if (r->search == SEARCH_JOB) {
        r->search = SEARCH_CGROUP;
        r->held_lease.job_ends_ms = r->job.limit_ms ? clock_boot_ms() + r->job.limit_ms : 0;
    } else if (slurm_job_cgroup(answer, r->job.n_nodes, cgroup, &err) < 0) {
        give_up_search(r, err.text);
    } else {
        held_lease_tie(&r->held_lease, cgroup);
        r->search = SEARCH_OVER;
    }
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
        start(&r->asking,
              r->search == SEARCH_JOB ? slurm_find_words(&r->job) : slurm_cgroup_words(&r->job, r->number),
              NULL, &err) < 0)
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
        int number = await(r, LESSER(r->held_lease.due_ms, wants_to_ask(r) ? r->look_at_ms : NEVER), &info);
        if (number)
            pass_on(r, number, info.si_code == SI_KERNEL);
    }
    child_stop(&r->asking);
    child_stop(&r->signalling);
    return status;
}

/* Returns a signal that came meanwhile, or 0. If sinfo cannot tell, srun will. */
static int ask_about_memory(struct slurm_run *r)
{
    SCOPED(buf_free) struct buf answer = {0};
    struct error err;
    siginfo_t info;
    int status, number = 0;
    int64_t until_ms = clock_boot_ms() + SINFO_MS;
    if (start(&r->asking, slurm_memory_words(&r->job), NULL, &err) == 0)
        while (!number && clock_boot_ms() < until_ms && !child_ended(&r->asking, &status, &answer))
            number = await(r, until_ms, &info);
    child_stop(&r->asking);
    r->job.declares_memory = slurm_declares_memory(buf_text(&answer));
    return number;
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
    if (r->job.n_nodes < r->held_lease.granted.places.n)
        return client_fail(
            c, STATUS_OWN_FAILURE,
            "the lease is on hosts of one name at several sites; name Slurm's site with --site");
    int number = ask_about_memory(r);
    if (number)
        return STATUS_SIGNALLED + number;
    struct error err;
    argument_list variables = variables_of(r);
    int started = start(&r->srun, slurm_run_words(&r->job), &variables, &err);
    arguments_free(&variables);
    if (started < 0)
        return client_fail(c, STATUS_OWN_FAILURE, "%s", err.text);
    c->json = false; /* From here on, stdout is the job's. */
    int status = supervise(r);
    if (status == STATUS_OWN_FAILURE && !r->number && !r->told_to_end)
        complain(status,
                 "if Slurm does not know %.200s by name, keep the lease to its nodes with --site or --label",
                 r->job.nodes);
    return status;
}

/* Returns 0, or what to exit with. */
static int lease(struct slurm_run *r, struct client *c, struct job_options *o)
{
    for (int64_t until_ms = clock_boot_ms() + o->job.wait_ms;;) {
        int64_t now_ms = clock_boot_ms();
        int status = held_lease_begin(&r->held_lease, c, o, now_ms >= until_ms);
        if (status != STATUS_DONE && (status != STATUS_REFUSED || now_ms >= until_ms))
            return STATUS_OWN_FAILURE;
        siginfo_t info;
        int number = await(r, status == STATUS_DONE ? 0 : LESSER(now_ms + ASK_AGAIN_MS, until_ms), &info);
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
    struct slurm_run r = {0};
    hold_signals(&r.signals);
    int status = lease(&r, c, o);
    if (!status) {
        const struct invocation *v = &o->job.invocation;
        const struct demand *d = &r.held_lease.demand;
        struct command_line command = d->implementation < v->n_commands
                                          ? v->commands[d->implementation]
                                          : (struct command_line){v->arguments, v->n_arguments};
        struct phrase name = phrase_of("ogive-%s", o->ticket.id);
        SCOPED(buf_free) struct buf nodes = {0};
        size_t n_nodes = nodelist_of_reply(&r.held_lease.granted, &nodes);
        r.job = (struct slurm_job){name.text,
                                   buf_text(&nodes),
                                   n_nodes,
                                   *d,
                                   r.held_lease.open ? 0 : d->duration_ms,
                                   .workdir = v->workdir,
                                   .options = options,
                                   .arguments = command.arguments,
                                   .n_arguments = command.n_arguments,
                                   .environment = o->environment.items,
                                   .n_environment = o->environment.n};
        status = run_on_lease(&r, c);
    }
    held_lease_end(&r.held_lease);
    return status;
}
