#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/follow.h"
#include "client/commands/job/receive.h"
#include "client/commands/job/send.h"
#include "client/commands/job/terminal.h"
#include "client/slurm/run.h"

static bool has_input(void)
{
    struct stat input, null;
    return fstat(STDIN_FILENO, &input) == 0 &&
           !(S_ISCHR(input.st_mode) && stat("/dev/null", &null) == 0 && input.st_rdev == null.st_rdev);
}

struct job_end {
    bool ended;
    struct job_storage stored;
};

static void note_end(void *end, const struct job *job)
{
    *(struct job_end *)end = (struct job_end){job_has_ended(job->state), job->stored};
}

static int send_inputs(struct client *c, struct job_options *o)
{
    SCOPED(sending_free) struct sending sending = {0};
    int status = sending_prepare(&sending, c, o, NULL);
    return status || (status = job_choose_scheduler(c, o)) ? status : sending_send(&sending, c, o, NULL);
}

static int run(struct client *c, struct job_options *o)
{
    struct job_end end = {0};
    struct following how = {.ticket = o->ticket,
                            .output = true,
                            .selection = {EVERY, EVERY},
                            .attached = true,
                            .until_ms = NEVER,
                            .progress = note_end,
                            .context = &end,
                            .has_input = has_input() || o->job.invocation.terminal.rows,
                            .has_terminal = o->job.invocation.terminal.rows};
    o->job.invocation.attached = true;
    o->job.invocation.has_input = how.has_input;
    if (send_inputs(c, o) != STATUS_DONE)
        return STATUS_OWN_FAILURE;
    sigset_t held_before;
    sigprocmask(SIG_BLOCK, NULL, &held_before);
    follow_hold_signals();
    if (job_submit(c, o) != STATUS_DONE)
        return STATUS_OWN_FAILURE;
    c->json = false; /* From here on, stdout is the job's. */
    int status;
    if (!follow_job(c, &how, &status))
        status = STATUS_OWN_FAILURE;
    if (!end.ended || (!end.stored.files && !o->outputs.n))
        return status;
    sigprocmask(SIG_SETMASK, &held_before, NULL); /* Ctrl-C may end a long fetch. */
    return receive_after_job(c, o, &end.stored) == STATUS_DONE || status ? status : STATUS_OWN_FAILURE;
}

/* The job learns what kind of terminal it has, unless --env says otherwise. */
static int add_terminal(struct job_options *o, struct error *err)
{
    const char *kind = getenv("TERM");
    SCOPED_FREE char *variable = alloc_printf("TERM=%s", kind ? kind : "dumb");
    bool given = false;
    VEC_EACH (each, &o->environment)
        given |= each->size >= strlen("TERM=") && memcmp(each->data, variable, strlen("TERM=")) == 0;
    if (!given)
        add_word(arena_copy(&o->arena, variable, strlen(variable) + 1), &o->environment, err);
    struct invocation *v = &o->job.invocation;
    v->environment = o->environment.items;
    v->n_environment = o->environment.n;
    v->terminal = terminal_size();
    v->attached = true;
    return job_check(&o->job, err);
}

static int parse_engine(const char *text, void *out, struct error *err)
{
    *(bool *)out = text_equal(text, "slurm");
    if (!*(bool *)out && !text_equal(text, "ogive"))
        return error_set(err, "'%s' is not an engine; choose ogive or slurm", text);
    return 0;
}

static int add_for_srun(const char *text, void *out, struct error *err)
{
    if (text[0] != '-' || text_equal(text, "--"))
        return error_set(err, "'%s' is not an option; write it in one word, like --srun=--partition=debug",
                         text);
    arguments_add(out, "%s", text);
    return 0;
}

int command_run(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive run",
        "Leases, runs a command there with your stdin, stdout and stderr, and exits with its status; with "
        "125 if\n"
        "Ogive failed or refused. Ctrl-C is passed on, and a second one cancels the job. A command such as\n"
        "./sim.py is sent along, and what the job creates or changes in its folder is kept.",
        "  ogive run -- hostname\n  ogive run --cpu 8 --memory 16Gi --for 4h --in data --out model.bin -- "
        "./train data\n  ogive run --via slurm --cpu 16 --count 4 --for 2h -- ./solver\n",
    };
    SCOPED(client_close) struct client c = {0};
    SCOPED(job_options_free) struct job_options o;
    int status;
    bool via_slurm = false, pty = false;
    struct error err;
    argument_list for_srun = {0};
    const struct option more[] = {
        {"--pty", .out = &pty,
         .help = "Gives it a terminal, for a shell or an editor. Ctrl-] three times cancels it"},
        {"--via", "ENGINE", parse_engine, &via_slurm, "What runs it on the leased hosts: ogive or slurm",
         .fallback = "ogive"},
        {"--srun", "OPTION", add_for_srun, &for_srun,
         "With --via slurm, passed on: --srun=--partition=debug. May be repeated", .repeats = true},
        {0},
    };
    if (!job_options_parse(&o, &c, &usage, "0", more, argc, argv, &status))
        status = status == STATUS_DONE ? status : STATUS_OWN_FAILURE;
    else if (pty && add_terminal(&o, &err) < 0)
        status = client_fail(&c, STATUS_OWN_FAILURE, "%s", err.text);
    else if (for_srun.n && !via_slurm)
        status = client_fail(&c, STATUS_OWN_FAILURE, "--srun needs --via slurm");
    else
        status = via_slurm ? slurm_run(&c, &o, &for_srun) : run(&c, &o);
    arguments_free(&for_srun);
    return status;
}
